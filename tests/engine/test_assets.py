"""Dags that run when others update their assets."""

import pytest

from dagwright.core.asset_updates import Update
from dagwright.core.outcomes import Report
from dagwright.core.records import AssetEvent, Outcome
from dagwright.store import queries
from tests.conformance import cases
from tests.engine.world import Act, on_both_databases, python, task


def produce(world, asset):
    return world.run(task(f"make-{asset}", outlets=[asset]), name=f"maker-{asset}")


def sources(world):
    events = (each.facts.asset_events for each in world.ran("use"))
    return [{asset: [event["source_run_id"] for event in found] for asset, found in each.items()} for each in events]


@on_both_databases
def test_all_waits_for_each_asset_across_a_restart_and_takes_every_event_once(world):
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    first, second = produce(world, "a"), produce(world, "a")
    world.restart()
    assert not world.records("dag")
    third = produce(world, "b")
    world.restart()
    produce(world, "b")
    world.wait(30)
    assert sources(world) == [{"a": [first, second], "b": [third]}]


@on_both_databases
@pytest.mark.parametrize(("extra", "reason"), [({"rows": 2**63 + 1}, ""), ({"rows": "x" * 4096}, "XComTooLarge")])
def test_an_update_carries_a_small_extra_to_the_run_that_it_starts(world, extra, reason):
    async def report(api):
        await api.finish(Report(Outcome.SUCCESS, asset_updates=[Update("a", extra)]))

    world.acts["make"] = Act(first=report)
    world.dag(python("use"), schedule={"assets": {"any": ["a"]}})
    run = world.run(python("make", outlets=["a"]), name="maker")
    world.wait(30)
    told = [
        event["extra"] for each in world.ran("use") for found in each.facts.asset_events.values() for event in found
    ]
    assert (world.instances(run)["make"].reason, told) == (reason, [] if reason else [extra])


@on_both_databases
def test_updates_whose_extras_do_not_fit_one_run_go_to_the_next(world, monkeypatch):
    monkeypatch.setattr(queries, "EXTRAS_OF_A_RUN", 2 * len("{}"))
    world.acts["use"] = Act(60)
    world.dag(python("use"), schedule={"assets": {"any": ["a", "b"]}}, maxActiveRuns=1)
    first, second, third, fourth = (produce(world, asset) for asset in "abab")
    world.wait(300)
    assert sources(world) == [{"a": [first]}, {"b": [second], "a": [third]}, {"b": [fourth]}]


@on_both_databases
def test_all_starts_one_run_with_every_update_even_if_their_extras_do_not_fit(world, monkeypatch):
    monkeypatch.setattr(queries, "EXTRAS_OF_A_RUN", 2 * len("{}"))
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    *made, last = (produce(world, asset) for asset in "aaab")
    world.wait(300)
    assert sources(world) == [{"a": made, "b": [last]}]
    assert [event["extra"] for event in world.ran("use")[0].facts.asset_events["a"]] == [{}, {}, None]


@on_both_databases
def test_updates_past_the_limit_of_a_run_stay_for_the_next(world, monkeypatch):
    monkeypatch.setattr(queries, "EVENTS_OF_A_RUN", 2)
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    first, second, third, last = (produce(world, asset) for asset in "aaab")
    world.wait(300)
    assert sources(world) == [{"a": [first, second]}, {"a": [third], "b": [last]}]


def test_events_that_come_while_there_is_no_room_share_the_next_run(world):
    world.acts["use"] = Act(60)
    world.dag(python("use"), schedule={"assets": {"any": ["a", "b"]}}, maxActiveRuns=1)
    first, second, third = (produce(world, asset) for asset in "aba")
    world.wait(200)
    assert sources(world) == [{"a": [first]}, {"b": [second], "a": [third]}]


def test_only_work_that_succeeds_after_the_dag_exists_counts(world):
    produce(world, "a")
    world.dag(python("use"), schedule={"assets": {"any": ["a"]}})
    world.acts["make-a"] = Act(exit=1)
    world.act(produce(world, "a"), "markSuccess", "make-a")
    world.wait(30)
    assert not world.records("dag")


@on_both_databases
def test_a_dag_that_never_runs_keeps_only_the_newest_of_an_assets_old_events(world):
    world.limit(history="1m")
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    newest = [produce(world, "a") for _ in range(3)][-1]
    world.wait(1000)
    assert len(queries.select(world.storage.database, AssetEvent)) == 1
    other = produce(world, "b")
    world.started("use")
    assert sources(world) == [{"a": [newest], "b": [other]}]


@pytest.mark.parametrize("case", cases("asset_conditions"))
def test_runs_take_the_same_updates_as_in_airflow(world, case):
    world.dag(python("use"), schedule={"assets": case["condition"]})
    places = {}
    for place, asset in enumerate(case["updates"]):
        places[produce(world, asset)] = place
        if place == 2:
            world.restart()
    world.wait(30)
    assert [sorted(places[run] for runs in each.values() for run in runs) for each in sources(world)] == case["runs"]


def kinds(world):
    return [(run.run_type.value, f"{run.logical_date:%M}") for run in world.records("dag")]


@on_both_databases
def test_times_and_assets_keep_their_own_books(world):
    world.dag(python("use"), schedule={"cron": "* * * * *", "assets": {"all": ["a", "b"]}})
    first = produce(world, "a")
    world.wait(40)
    second = produce(world, "b")
    world.wait(10)
    status = world.status("dag", "dags")
    assert (status["watermark"], status["nextRun"]) == ("2026-03-10T12:01:00Z", "2026-03-10T12:02:00Z")
    assert status["schedule"] == "* * * * *, or on a and 1 more"
    world.restart()
    world.wait(120)
    assert kinds(world) == [("scheduled", "00"), ("asset_triggered", "01"), ("scheduled", "01"), ("scheduled", "02")]
    assert sources(world) == [{}, {"a": [first], "b": [second]}, {}, {}]
    facts = [each.facts for each in world.ran("use")]
    assert facts[1].previous_success is None
    assert [each.previous_success["interval_end"] for each in facts[2:]] == [each.interval_start for each in facts[2:]]


def test_a_failure_of_one_kind_does_not_block_the_other_under_depends_on_past(world):
    world.acts["use"] = lambda started: Act(exit=started.env["DAG_RUN_TYPE"] == "scheduled")
    world.dag(task("use", dependsOnPast=True), schedule={"once": True, "assets": {"any": ["a"]}})
    world.wait(10)
    produce(world, "a")
    world.wait(10)
    assert [run.phase for run in world.records("dag")] == ["Failed", "Succeeded"]


@pytest.mark.parametrize("catchup", [True, False])
def test_ticks_that_keep_the_dag_full_do_not_starve_its_assets(world, catchup):
    world.acts["use"] = Act(90)
    schedule = {"cron": "* * * * *", "catchup": catchup, "assets": {"any": ["a"]}}
    world.dag(python("use"), schedule=schedule, maxActiveRuns=1)
    world.wait(40)
    both = [produce(world, "a"), produce(world, "a")]
    world.wait(600)
    assert [each for each in sources(world) if each] == [{"a": both}]
    ticks = [minute for kind, minute in kinds(world) if kind == "scheduled"]
    assert ticks == [f"{minute:02}" for minute in range(len(ticks))]


def test_times_that_are_added_to_a_schedule_count_from_then_and_its_updates_stay(world):
    assets = {"assets": {"all": ["a", "b"]}}
    world.dag(python("use"), schedule=assets)
    first = produce(world, "a")
    world.wait(600)
    world.dag(python("use"), schedule=assets | {"cron": "* * * * *", "catchup": True})
    second = produce(world, "b")
    world.wait(40)
    assert sources(world) == [{"a": [first], "b": [second]}, {}]


@on_both_databases
def test_retention_keeps_the_last_success_of_each_kind(world):
    world.limit(history="1m")
    world.dag(python("use"), schedule={"cron": "0 * * * *", "assets": {"any": ["a"]}})
    world.started("use")
    for _ in range(2):
        produce(world, "a")
    third = world.until(lambda: world.ran("use")[3:], within=4000)[0]
    world.wait(1000)
    assert third.facts.previous_success["interval_end"] == third.facts.interval_start
    assert [kind for kind, _ in kinds(world)] == ["asset_triggered", "scheduled"]


def reporting(*updates):
    async def report(api):
        await api.finish(Report(Outcome.SUCCESS, asset_updates=list(updates)))

    return Act(first=report)


@on_both_databases
def test_an_update_reaches_the_dags_that_know_its_asset_by_name_by_uri_or_by_an_alias_and_each_once(world):
    waits = {"name": ["orders"], "uri": ["s3://orders"], "alias": ["alias:new"], "all": ["orders", "alias:new"]}
    for name, assets in (waits | {"other": ["new", "alias:unused"]}).items():
        world.dag(task("use", empty=True), name=name, schedule={"assets": {"any": assets}})
    world.acts["make"] = reporting(Update("orders", {"rows": 1}, "s3://orders", ["new"]))
    world.run(python("make", outlets=["alias:new", "alias:unused"]), name="maker")
    world.restart()
    world.wait(30)
    assert not world.records("other")
    for name in waits:
        [run] = world.records(name)
        [(asset, [event])] = run.asset_events.items()
        assert (asset, event["asset"]["uri"], event["source_aliases"]) == ("orders", "s3://orders", [{"name": "new"}])


def test_a_script_updates_its_outlets_under_their_uris_too_and_an_alias_not_by_itself(world):
    world.run(task("make", outlets=["orders", "alias:new"]), assetUris={"orders": "s3://orders"})
    assert {each.asset for each in queries.select(world.storage.database, AssetEvent)} == {"orders", "s3://orders"}


@pytest.mark.parametrize(
    ("updates", "reason"),
    [
        ([Update(str(number)) for number in range(1001)], "TooManyUpdates"),
        ([Update("a", aliases=[f"{number:0100}" for number in range(900)])], "XComTooLarge"),
        ([Update("a" * 1501)], "InvalidAsset"),
        ([Update("alias:a")], "InvalidAsset"),
    ],
)
def test_updates_past_a_limit_fail_the_task_and_none_is_made(world, updates, reason):
    world.acts["make"] = reporting(*updates)
    assert world.instances(world.run(python("make")))["make"].reason == reason
    assert not queries.select(world.storage.database, AssetEvent)


@on_both_databases
def test_a_template_reads_an_assets_past_updates_over_several_pages(world, monkeypatch):
    monkeypatch.setattr(queries, "EVENTS_OF_A_PAGE", 2)
    world.acts["make"] = reporting(*(Update("a", {"n": number}) for number in range(5)), Update("b", {"n": 9}))
    world.run(python("make"), name="maker")
    env = {
        "NEWEST": "{{ inlet_events['a'][-1].extra.n }}",
        "ALL": "{{ inlet_events.for_asset(name='a') | map(attribute='extra.n') | join }}",
        "SOME": "{{ inlet_events['a'].ascending(False).limit(3)[-1].extra.n }}",
        "NONE": "{{ inlet_events['a'].after('2027-01-01') | length }}{{ inlet_events['c'] | length }}",
    }
    world.run(task("read", env=env))
    assert [world.ran("read")[0].env[name] for name in env] == ["4", "01234", "2", "00"]


def test_an_update_names_its_run_by_the_id_that_the_producers_tasks_saw(world):
    world.dag(python("use"), schedule={"assets": {"any": ["a"]}})
    world.run(python("make", outlets=["a"]), name="maker", runIds="airflow3")
    world.wait(30)
    assert sources(world) == [{"a": [world.ran("make")[0].facts.run_id]}]


@on_both_databases
def test_the_names_of_updates_through_an_alias_count_against_the_room_of_a_run(world, monkeypatch):
    async def report(api):
        await api.finish(Report(Outcome.SUCCESS, asset_updates=[Update(f"{n:01000}", aliases=["x"]) for n in range(4)]))

    monkeypatch.setattr(queries, "EXTRAS_OF_A_RUN", 5000)
    world.acts["make"] = Act(first=report)
    world.dag(python("use"), schedule={"assets": {"any": ["alias:x"]}})
    world.run(python("make", outlets=["alias:x"]), name="maker")
    world.wait(60)
    assert list(map(len, sources(world))) == [2, 2]
