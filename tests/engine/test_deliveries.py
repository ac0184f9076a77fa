"""How a message is sent, and what becomes of one that does not arrive."""

from itertools import count

import pytest

from dagwright.engine import deliveries
from dagwright.store import queries, tables
from tests.engine.notifying import BROKEN, FAILED, heard
from tests.engine.world import Act, World, python, task
from tests.engine.world.operators import Faults


def away(_):
    return "the receiver answered 503"


def test_what_nobody_waits_for_comes_after_the_alert(world):
    def progress():
        has_event = any(event["reason"] == "Failed" for event in world.server.events)
        return len(world.pods), has_event, world.status("dag", "dags").get("lastResult")

    world.acts["load"] = Act(exit=1, seconds=5)
    run = world.begin(task("load"), notify=FAILED)
    world.receivers.seconds["hook"] = 10
    world.until(lambda: world.is_finished(run))
    world.wait(0.25)
    assert progress() == (2, False, None)
    world.wait(1)
    assert progress() == (1, True, "Failed")


def test_failed_pods_that_are_kept_for_a_second_hold_up_no_new_pod(world):
    def seconds_of_a_run(exit):
        world.acts["each"] = Act(exit=exit, seconds=0.1)
        record = world.record(world.run(task("each", expand={"n": list(range(40))})))
        return record.finished_at - record.started_at

    world.limit(pods=4)
    assert seconds_of_a_run(exit=0) == pytest.approx(seconds_of_a_run(exit=1), abs=0.1)


def test_a_failing_receiver_shows_in_status_and_is_retried_after_its_run_is_gone(world):
    world.receivers.errors["hook"] = away
    world.acts["a"] = Act(exit=1, message="secret-cause")
    world.apply("Notifier", "all", {"connection": "hook"})
    run = world.run(python("a"), notify=FAILED)
    world.delete(run)
    world.wait(600)
    world.restart()
    world.wait(10)
    with world.storage.database.read() as connection:
        assert "secret-cause" not in str(connection.execute(tables.outbox.select()).all())
    assert 5 < len(world.nodes.created) < 15
    for shown in (world.condition("dag", "Undelivered", "dags"), world.condition("all", "Reconciling", "notifiers")):
        assert (shown["reason"], shown["message"][-12:]) == ("DeliveryFailed", "answered 503")
    assert world.condition("dag", "Ready", "dags")["status"] == "True"
    assert world.operator.engine.deliveries.undelivered() == {"default": 2}
    world.receivers.errors.clear()
    world.wait(300)
    assert heard(world) == ["failed", "failed"]
    assert not world.condition("dag", "Undelivered", "dags")
    assert world.condition("all", "Ready", "notifiers")["reason"] == "Delivered"


def test_a_message_follows_a_corrected_connection_and_goes_with_its_notifier(world):
    world.receivers.errors["typo"] = away
    for name in ("mended", "deleted"):
        world.apply("Notifier", name, {"connection": "typo"})
    world.run(BROKEN)
    world.wait(100)
    world.edit("mended", "notifiers", connection="hook")
    world.delete("deleted", "notifiers")
    assert (heard(world), queries.outbox_entries(world.storage.database)) == (["failed"], [])


def refusing_typos(body):
    reached = [at for at, each in enumerate(body["to"]) if each != "typo"]
    return ["the receiver answered 550", reached] if "typo" in body["to"] else ""


@pytest.mark.parametrize(
    ("before", "after", "got"),
    [
        ([["ann", "typo"]], [["ann", "bob"]], ["ann", "bob"]),
        ([["ann", "typo"]], [["ann"]], ["ann"]),
        ([["ann"], ["typo"]], [["ann"], ["bob"]], ["ann", "bob"]),
        ([["ann"], ["typo"]], [["ann", "cy"], ["bob"]], ["ann", "bob"]),
        ([["ann"], ["typo"]], [["ann"]], ["ann"]),
    ],
)
def test_a_refused_recipient_is_named_and_correcting_it_repeats_nothing(world, before, after, got):
    world.receivers.errors["hook"] = refusing_typos
    world.run(BROKEN, notify=[FAILED[0] | {"to": to} for to in before])
    world.wait(100)
    assert 'to "hook" (typo) has not arrived' in world.condition("dag", "Undelivered", "dags")["message"]
    world.restart()
    world.edit("dag", "dags", notify=[FAILED[0] | {"to": to} for to in after])
    world.wait(100)
    assert [each for body in world.receivers.bodies() for each in body["to"]] == got
    assert not (world.condition("dag", "Undelivered", "dags") or queries.outbox_entries(world.storage.database))


def test_a_message_that_could_only_be_repeated_is_given_up_at_once(world):
    world.receivers.errors["hook"] = lambda _: ["the receiver answered 550", None]
    world.run(BROKEN, notify=FAILED)
    world.wait(100)
    assert len(world.nodes.created) == 1
    assert "was given up" in world.condition("dag", "Undelivered", "dags")["message"]


def test_a_message_that_is_refused_blocks_no_other_and_is_given_up_aloud(world):
    world.wait(1)
    world.operator.engine.deliveries.retry_for = 600
    world.receivers.errors["hook"] = lambda body: "the receiver answered 400" * body["run"].startswith("bad")
    world.dag(BROKEN, notify=FAILED)
    world.finish(*(world.trigger(name=f"bad-{n}") for n in range(30)))
    world.wait(200)
    world.finish(world.trigger())
    world.wait(30)
    assert heard(world) == ["failed"]
    world.wait(900)
    assert "was given up: the receiver answered 400" in world.condition("dag", "Undelivered", "dags")["message"]
    assert world.operator.engine.deliveries.counts["dropped"] == {"default": 30}


def test_receivers_that_hang_delay_no_other_and_take_no_slot_of_a_task(world):
    world.limit(pods=1)
    hanging = [f"slow-{n}" for n in range(9)]
    world.receivers.seconds |= dict.fromkeys(hanging, 1000)
    world.run(BROKEN, name="old", notify=[{"connection": name} for name in hanging])
    world.wait(200)
    world.acts["b"], began = Act(exit=1), world.now()
    world.run(task("b"), notify=FAILED, files={"a": "text"})
    assert heard(world) == ["failed"] and world.receivers.taken[0].at < began + 4
    assert len(world.pods) <= 3 and not world.server.objects["configmaps"]


def test_what_waits_is_gathered_and_nothing_is_lost(world):
    world.receivers.errors["hook"] = away
    world.dag(BROKEN, notify=FAILED)
    for _ in range(3):
        world.finish(*(world.trigger() for _ in range(60)))
        world.wait(60)
    assert len(queries.outbox_entries(world.storage.database)) <= 101
    world.receivers.errors.clear()
    world.wait(600)
    assert sum(1 + body.get("more", 0) for body in world.receivers.bodies()) == 180
    assert any("more like it: dag/run-" in body["message"] for body in world.receivers.bodies())


def test_a_connection_with_many_different_recipients_loses_nothing(world):
    world.receivers.errors["hook"] = away
    for n in range(21):
        world.run(BROKEN, name=f"dag-{n}", notify=[FAILED[0] | {"to": [f"{n}-{m}@example.com"]} for m in range(10)])
    world.receivers.errors.clear()
    world.wait(600)
    assert len(world.receivers.bodies()) == 210


def test_a_long_outage_does_not_fill_the_namespace(world, monkeypatch):
    monkeypatch.setattr(deliveries, "_NAMESPACE_GATHERS_FROM", 2)
    monkeypatch.setattr(deliveries, "_MOST_OF_A_NAMESPACE", 5)
    world.receivers.errors["hook"] = away
    world.dag(BROKEN, notify=FAILED)
    for _ in range(8):
        world.finish(world.trigger())
        world.wait(60)
    world.run(BROKEN, name="other", notify=[{"connection": "mail"}])
    assert heard(world, "mail") == ["failed"]
    world.restart()
    world.receivers.errors.clear()
    world.wait(600)
    assert sum(1 + body.get("more", 0) for body in world.receivers.bodies()) == 8


def test_the_pod_has_the_operators_defaults_and_no_token_or_owner(world):
    template = {"spec": {"automountServiceAccountToken": True, "nodeSelector": {"pool": "tasks"}}}
    env = [{"name": name, "value": "/team"} for name in ("PATH", "PYTHONPATH", "PYTHONHOME", "SSL_CERT_FILE")]
    template["spec"]["containers"] = [{"name": "main", "env": env}]
    pods = {"image": "team:1", "senderImage": "own:1", "template": template}
    world.settings = world.settings.model_validate({"pods": pods})
    world.run(BROKEN, notify=FAILED, defaults={"image": "theirs", "serviceAccountName": "theirs"})
    world.wait(5)
    [pod] = world.nodes.created
    spec, [main] = pod["spec"], pod["spec"]["containers"]
    assert (main["image"], spec["nodeSelector"], spec["securityContext"]["runAsNonRoot"]) == (
        "own:1",
        {"pool": "tasks"},
        True,
    )
    assert [each["name"] for each in main["env"] if each.get("value") == "/team"] == ["SSL_CERT_FILE"]
    assert not (spec["automountServiceAccountToken"] or spec["volumes"] or pod["metadata"]["ownerReferences"])


def test_a_test_is_tried_once_and_its_notifier_hears_nothing_else(world):
    world.receivers.errors["bad"] = away
    for name in ("hook", "bad"):
        world.apply("Notifier", name, {"connection": name, "test": True})
    world.run(BROKEN)
    world.wait(5)
    world.restart()
    assert (heard(world), len(world.nodes.created)) == (["test"], 2)
    assert world.condition("hook", "Ready", "notifiers")["reason"] == "Delivered"
    assert "did not arrive: the receiver answered 503" in world.condition("bad", "Stalled", "notifiers")["message"]


class CrashAt(Faults):
    """At one of the moments before and after each call of the database and the API server."""

    def __init__(self):
        self.left = None

    def kills(self):
        if self.left is not None:
            self.left -= 1
        return self.left == -1


@pytest.mark.parametrize("event", ["failed", "stalled"])
def test_a_crash_at_any_point_loses_no_message_and_leaves_no_pod(storage, event):
    for point in count():
        with World(storage, faults := CrashAt()) as world:
            world.dag(BROKEN, notify=[{"connection": "hook"}])
            world.wait(2)
            faults.left = point
            world.trigger() if event == "failed" else world.edit("dag", "dags", tasks=[task("a", "typo")])
            world.wait(8)
            assert world.receivers.events() == [event], point
            assert (world.pods, queries.outbox_entries(storage.database)) == ([], []), point
            if faults.left >= 0:
                assert point > 10
                return
