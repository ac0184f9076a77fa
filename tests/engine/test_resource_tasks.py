"""`resource` tasks: what each action does to its object, at every end that a try can have."""

from types import SimpleNamespace

import pytest

from dagwright.core.admission import Admission, Rank, Share
from dagwright.core.resource.targets import ATTEMPT_ANNOTATION
from dagwright.resources.settings import Settings
from tests.engine.world import task
from tests.engine.world.outside import KINDS

VERSIONS = {kind: version for version, kind in KINDS.items()}


def job(kind="Job", metadata=None, settings=None, spec=None, **fields):
    manifest = {"apiVersion": VERSIONS.get(kind, "batch/v1"), "kind": kind, "metadata": metadata or {}}
    return task(
        "job", resource={"manifest": manifest | {"spec": {"seconds": 5, **(spec or {})}}, **(settings or {})}, **fields
    )


def end_of(world, run):
    world.until(lambda: not world.operator.engine.runs.live)
    return world.instances(run)["job"]


def running(world, *tasks, **spec):
    run = world.begin(*tasks, **spec)
    world.until(lambda: world.outside.running)
    world.wait(2)
    return run


def test_a_job_runs_with_no_pod_gives_its_result_and_stays_until_its_run_is_deleted(world):
    after = task("after", "job", env={"GOT": "{{ ti.xcom_pull('job').n + 1 }}"})
    run = world.run(job(settings={"result": {"n": "{{ resource.status.answer }}"}}), after)
    [made] = world.outside.created
    assert world.outside.names() == [made["metadata"]["annotations"][ATTEMPT_ANNOTATION]]
    assert [(each.task, each.env["GOT"]) for each in world.executions] == [("after", "43")]
    world.stop()
    world.delete(run)
    assert not world.outside.names()


@pytest.mark.parametrize(
    ("keep", "spec", "stays"),
    [
        ("never", {}, False),
        (None, {"fails": "Error"}, False),
        ("always", {"fails": "Error"}, True),
        (None, {"ttlSecondsAfterFinished": 0}, False),
    ],
)
def test_keep_says_what_stays(world, keep, spec, stays):
    end_of(world, world.run(job(settings={"keep": keep} if keep else {}, spec=spec)))
    assert bool(world.outside.names()) is stays
    assert world.outside.created[0]["spec"].get("ttlSecondsAfterFinished") in (None, 3600)


@pytest.mark.parametrize("metadata", [{}, {"generateName": "9-etl-"}, {"name": "fixed"}])
@pytest.mark.parametrize("keep", ["onSuccess", "always"])
def test_a_failure_names_its_cause_and_a_retry_gets_a_new_object(world, metadata, keep):
    end = end_of(world, world.run(job("Job", metadata, {"keep": keep}, {"fails": "OOMKilled"}, retries=1)))
    assert (end.reason, end.tries, len(world.outside.created)) == ("OOMKilled", 2, 2)
    assert "It has given up" in end.message and "ran out of memory (OOMKilled). Its limit is 8Mi" in end.message
    assert world.outside.created[0]["metadata"]["name"].startswith(
        {"generateName": "r9-etl-", "name": "fixed"}.get(next(iter(metadata), ""), "run-1-job-")
    )


@pytest.mark.parametrize(("limit", "reason"), [("startTimeout", "StartTimeout"), ("timeout", "Timeout")])
@pytest.mark.parametrize(("settings", "left"), [({"keep": "always"}, []), ({"action": "apply"}, ["it"])])
def test_a_missing_image_is_shown_and_ends_in_a_timeout_that_names_it(world, limit, reason, settings, left):
    run = running(world, job("Job", {"name": "it"}, settings, {"seconds": 9999}, **{limit: "30s"}))
    wait = {"waiting": {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "nope"'}}
    world.outside.add_pod(world.outside.created[0], "Pending", wait)
    world.until(lambda: world.instances(run)["job"].reason == "ImagePullBackOff", within=10)
    end = end_of(world, run)
    assert (end.reason, end.message.count('image "nope"'), world.outside.names()) == (reason, 1, left)


@pytest.mark.parametrize("action", ["create", "apply", "patch"])
@pytest.mark.parametrize("stop", ["cancel", "delete", "timeout", "delete while down"])
def test_a_stop_deletes_only_what_the_task_created(world, action, stop):
    if action == "patch":
        world.server.create(
            "jobs", {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "it"}, "spec": {"seconds": 9999}}
        )
    run = running(world, job("Job", {"name": "it"}, {"action": action}, {"seconds": 9999, "new": 1}, timeout="1m"))
    if stop == "cancel":
        world.edit(run, cancel=True)
    elif stop != "timeout":
        world.stop() if "down" in stop else None
        world.delete(run)
        world.restart() if "down" in stop else None
    assert end_of(world, run).state == ("failed" if stop == "timeout" else "cancelled")
    assert [each["spec"]["new"] for each in world.server.all("jobs")] == [1] * (action != "create")


def test_someone_elses_object_of_that_name_is_left_alone(world):
    world.server.create("jobs", {"metadata": {"name": "it"}, "spec": {}})
    end = end_of(world, world.run(job(metadata={"name": "it"})))
    assert (end.reason, world.outside.names()) == ("AlreadyExists", ["it"])


def test_a_job_with_a_fixed_name_gets_advice_that_runs_it_every_time(world):
    first = world.run(job(metadata={"name": "it"}))
    assert end_of(world, world.run(job(metadata={"name": "it"}))).message == (
        f"There is a Job it already, which the run {first} has created. "
        "Leave its name out, or have its task remove it with `keep: never`"
    )


@pytest.mark.parametrize(
    ("name", "action", "spec", "warns"),
    [
        ("it", "apply", {}, True),
        ("it", "apply", {"ttlSecondsAfterFinished": 60}, False),
        ("it-{{ ds }}", "apply", {}, False),
        ("it", "patch", {}, False),
    ],
)
def test_applying_the_same_job_in_every_run_gets_a_warning(world, name, action, spec, warns):
    world.dag(job(metadata={"name": name}, settings={"action": action}, spec=spec))
    world.wait(2)
    conditions = world.status("dag", "dags")["conditions"]
    assert any("later runs find this Job finished" in each["message"] for each in conditions) is warns


@pytest.mark.parametrize(
    ("given", "reason", "words"),
    [
        (job(serviceAccountName="weak"), "Forbidden", '"weak" may not watch or delete jobs.batch in the namespace'),
        (job(serviceAccountName="nobody"), "ServiceAccountNotFound", '"nobody"'),
        (job("Jobb"), "KindNotFound", "no kind Jobb in batch/v1"),
        (job(spec={"typo": 1}), "InvalidManifest", 'unknown field "spec.typo"'),
        (job(metadata={"namespace": "other"}), "InvalidManifest", "only in its own namespace"),
        (job(metadata={"name": "x"}, settings={"action": "patch"}), "NotFound", "Cannot patch the Job x"),
    ],
)
def test_what_cannot_work_fails_at_once_and_creates_nothing(world, given, reason, words):
    world.outside.accounts["weak"] = {"create", "get", "list"}
    world.finish(run := world.begin(given), within=3)
    end = end_of(world, run)
    assert (end.reason, world.outside.created) == (reason, []) and words in end.message


def test_the_rules_for_pods_hold_for_the_account_and_for_the_pods_in_a_manifest(world):
    world.settings = Settings.model_validate({"pods": {"serviceAccounts": ["spark"]}})
    assert 'ServiceAccount "default"' in end_of(world, world.run(job())).message
    world.dag(job(spec={"driver": {"serviceAccount": "admin", "hostNetwork": True}}), name="other")
    message = world.until(lambda: world.condition("other", "Stalled", "dags"))["message"]
    assert 'ServiceAccount "admin"' in message and "refuses hostNetwork" in message


def test_a_right_may_be_away_for_a_moment_but_an_account_that_is_gone_ends_the_try(world):
    run = running(world, job(spec={"seconds": 9999}, retries=3))
    rights, world.outside.accounts["default"] = world.outside.accounts["default"], set()
    world.wait(100)
    world.outside.accounts["default"] = rights
    world.wait(1000)
    assert (world.instances(run)["job"].state, world.instances(run)["job"].reason) == ("running", "")
    del world.outside.accounts["default"]
    assert (end_of(world, run).reason, len(world.outside.created)) == ("ServiceAccountNotFound", 1)
    world.until(lambda: any(event["reason"] == "ResourceNotDeleted" for event in world.server.events))
    world.delete(run)
    assert not world.outside.names()


def test_an_object_that_is_too_deep_to_judge_fails_its_task_and_is_deleted(world):
    run, status = running(world, job(spec={"seconds": 9999})), {}
    for _ in range(500):
        status = {"more": status}
    world.server.change("jobs", world.outside.names()[0], status=status)
    assert (end_of(world, run).reason, world.outside.names()) == ("ResourceTooLarge", [])


def test_an_object_that_someone_deletes_is_a_disruption(world):
    run = running(world, job(spec={"seconds": 9999}))
    world.delete(world.outside.names()[0], "jobs")
    assert (end_of(world, run).reason, len(world.outside.created)) == ("ResourceDeleted", 1)


@pytest.mark.parametrize("limit", ["quota", "pool", "maxActive", "resourceTasks"])
def test_each_limit_makes_it_wait(world, limit):
    world.limit(pods=1, resourceTasks=2 if limit == "resourceTasks" else 9)
    world.outside.quota = 2 if limit == "quota" else None
    world.apply("Pool", "pool", {"slots": 2})
    fields = {"pool": {"pool": "pool"}, "maxActive": {"maxActive": 2}}.get(limit, {})
    assert (
        world.finish(world.begin(job(settings={"keep": "never"}, expand={"n": [1, 2, 3, 4, 5]}, **fields)))
        == "Succeeded"
    )
    assert (world.outside.most_at_once, len(world.outside.created)) == (2, 5)


def test_all_namespaces_together_run_twice_what_one_may(world):
    world.limit(resourceTasks=3)
    running(world, job(spec={"seconds": 9999}))
    [run] = world.operator.engine.runs.live.values()
    [attempt] = run.attempts.values()
    admission, granted = Admission(lambda: None), []
    for namespace in "abc" * 3:
        elsewhere = SimpleNamespace(namespace=namespace, dag=run.dag, started=False)
        admission.request(Share(), Rank(False, 0, 0), attempt.backend.needs(elsewhere, attempt.task), granted.append)
    admission.grant()
    assert len(granted) == 2 * 3 - 1


@pytest.mark.parametrize(
    ("kind", "settings", "spec", "reason"),
    [
        ("Widget", {}, {}, ""),
        ("Widget", {}, {"fails": "Error"}, "BackoffLimitExceeded"),
        ("Widget", {"success": "{{ resource.status.answer > 41 }}"}, {"fails": "Error"}, ""),
        ("Widget", {"failure": "{{ resource.status.answer == 42 }}"}, {}, "FailureCondition"),
        ("Job", {"failure": "{{ resource.status.answer == 42 }}"}, {"fails": "OOMKilled"}, "FailureCondition"),
        ("Widget", {"success": "{{ resource.status.other }}"}, {}, "Timeout"),
        ("Job", {"success": "{{ resource.status.other }}"}, {}, "SuccessNotMet"),
        ("Job", {"result": "{{ resource.status.other }}"}, {}, "TemplateError"),
    ],
)
def test_conditions(world, kind, settings, spec, reason):
    end = end_of(world, world.run(job(kind, settings=settings, spec=spec, timeout="1m")))
    assert (end.state, end.reason) == ("failed" if reason else "success", reason)
    assert end.finished_at - end.started_at > 4
    if reason and settings:
        name = world.outside.created[0]["metadata"]["name"]
        assert f'The {kind} {name} had the status {{"answer":42,"conditions":[{{' in end.message


@pytest.mark.parametrize(("status", "words"), [({}, "had no status"), ({"a": "x" * 9999, "b": 1}, '{"b":1,"a":"xx')])
def test_a_timeout_quotes_only_the_start_of_a_status(world, status, words):
    run = running(world, job(spec={"seconds": 9999}, timeout="1m"))
    world.server.change("jobs", world.outside.names()[0], status=status)
    message = end_of(world, run).message
    assert words in message and len(message) < 800


def test_waiting_tasks_share_one_watch_and_read_only_what_has_changed(world):
    run = running(world, job(spec={"seconds": 9999}, expand={"n": list(range(30))}))
    world.wait(30)
    requests = world.outside.requests
    requests.clear()
    world.wait(1200)
    assert requests.keys() == {"list", "watch", "token"} and requests["watch"] <= 21 and requests["token"] <= 5
    for tick in range(600):
        world.server.change("jobs", world.outside.names()[0], status={"tick": tick})
        world.wait(0.1)
    assert 5 < requests["get"] < 25
    world.edit(run, cancel=True)
    world.until(lambda: not world.operator.engine.runs.live)
    assert not any(world.operator.objects.watches.open.values())


def test_a_crash_at_any_call_neither_repeats_nor_leaves_an_object(world):
    calls, crash_at = 0, 0

    def kills():
        nonlocal calls
        return (calls := calls + 1) == crash_at

    world.faults.kills, world.resync_seconds = kills, 3000
    world.dag(job(settings={"keep": "never"}, spec={"seconds": 1}))
    while calls >= crash_at:
        world.wait(3)
        calls, crash_at, before = 0, crash_at + 1, len(world.outside.created)
        assert world.finish(world.trigger()) == "Succeeded"
        world.until(lambda: world.operator.engine.started and not world.operator.engine.runs.live)
        assert (len(world.outside.created) - before, world.outside.names()) == (1, []), crash_at
    assert crash_at > 20
