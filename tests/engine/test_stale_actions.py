"""An action applies to the run and the tries that its author saw, and an approval to the request that was seen."""

import pytest

from tests.engine.acting import RETRY
from tests.engine.world import Act, on_both_databases, task

ASK = {"approval": {"message": "Pay {{ ti.xcom_pull('amount') }} EUR?"}}
PAY = task("pay", "gate", env={"SUM": "{{ ti.xcom_pull('amount') }}"})
PAYOUT = task("amount"), task("gate", "amount", wait=ASK), PAY


def look(world, run):
    world.wait(10)
    return {"uid": world.record(run).uid, "revision": world.status(run)["revision"]}


def begin(world, *tasks, **spec):
    world.acts["amount"] = [Act(returns="1000"), Act(returns="2000")]
    run = world.begin(*tasks, **spec)
    return run, look(world, run)


def paid(world):
    return [each.env["SUM"] for each in world.ran("pay")]


@on_both_databases
@pytest.mark.parametrize("downstream", [True, False])
def test_an_answer_to_1000_does_not_pay_2000(world, downstream):
    run, first = begin(world, *PAYOUT)
    world.act(run, "clear", "amount", downstream=downstream)
    second = look(world, run)
    world.restart()
    for action in (("approve",), ("approve", "gate"), ("reject", "gate"), ("markSuccess", "gate"), ("clear",)):
        answer = world.act(run, *action, by="me", seen=first)
        assert answer["message"] == 'gate has changed since you saw it: try 2 asks "Pay 2000 EUR?". Look again'
    assert "another run" in world.act(run, "approve", by="me", seen=second | {"uid": "other"})["message"]
    assert world.act(run, "approve", by="me", seen=second)["result"] == "Applied"
    assert (world.finish(run), paid(world)) == ("Succeeded", ["2000"])


def test_only_the_item_that_was_cleared_is_asked_again(world):
    members = [each | {"group": "each"} for each in PAYOUT]
    run, first = begin(world, *members, groups=[{"name": "each", "expand": {"n": [0, 1]}}])
    world.act(run, "clear", "amount", mapIndexes=[1])
    world.wait(10)
    assert "gate[1] has changed" in world.act(run, "approve", "gate", by="me", seen=first)["message"]
    assert world.act(run, "approve", "gate", mapIndexes=[0], by="me", seen=first)["result"] == "Applied"
    assert world.states(run)["gate[1]"] == "waiting"


def test_a_granted_approval_does_not_cover_work_that_ran_again(world):
    run, first = begin(world, *PAYOUT)
    world.act(run, "approve", by="me", seen=first)
    world.finish(run)
    world.act(run, "clear", "amount")
    assert world.finish(run) == "Succeeded"
    world.act(run, "clear", "pay")
    world.wait(30)
    assert (world.instances(run)["gate"].message, paid(world)) == ("Pay 2000 EUR?", ["1000"])


def test_a_clear_may_not_leave_an_old_result_between_itself_and_a_request(world):
    run, _ = begin(world, task("amount"), task("format", "amount"), task("gate", "format", wait=ASK))
    assert "Clear format too" in world.act(run, "clear", "amount")["message"]


@pytest.mark.parametrize("action", ["approve", "markSuccess"])
def test_a_hand_written_entry_does_not_answer_a_later_request(world, monkeypatch, action):
    """The operator learns of the entry only after it has asked, and tried to say so in the status."""
    world.acts["amount"] = Act(8, returns="2000")
    run = world.begin(*PAYOUT)
    world.started("amount")
    with monkeypatch.context() as patch:
        dagruns = world.operator.engine.dagruns

        async def unseen(*_):
            return True

        patch.setattr(dagruns, "_follow", unseen)
        world.ask(run, action, "gate", by="me")
        world.wait(15)
        assert world.states(run)["gate"] == "waiting"
        world.stop()
    world.start()
    [answer] = world.until(lambda: world.status(run).get("actions"))
    assert answer["message"].startswith("This was written before gate asked")

    world.wait(5)
    world.stop()
    world.ask(run, action, "gate", by="me")
    world.start()
    assert world.finish(run) == "Succeeded"


def test_a_second_retry_from_the_same_page_is_refused(world):
    world.acts["a"] = Act(exit=1)
    run = world.run(task("a"))
    seen = look(world, run)
    assert world.act(run, "clear", **RETRY, seen=seen)["result"] == "Applied"
    world.finish(run)
    assert (
        "a has changed since you saw it: it is failed, at try 2"
        in world.act(run, "clear", **RETRY, seen=seen)["message"]
    )


def test_a_mark_is_for_one_try_but_many_instances_may_go_on_starting(world):
    world.acts["a"], world.acts["many"] = [Act(15, exit=1), Act(999)], Act(8)
    run = world.begin(task("a", retries=1, retryDelay="1s"), task("many", expand={"n": [*range(9)]}, maxParallel=1))
    seen = look(world, run)
    world.started("a", 2)
    assert world.act(run, "markFailed", "a", seen=seen)["result"] == "Refused"
    assert world.act(run, "markFailed", "many", seen=seen)["result"] == "Applied"
