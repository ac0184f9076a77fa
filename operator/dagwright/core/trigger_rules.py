"""Airflow's trigger rules.

A verdict depends only on which states the settled upstream instances have, and on whether all are settled. One that
is given early is the one that any way of finishing would give, which is why finishing order cannot matter.
"""

from collections.abc import Set

from dagwright.resources.status import FAILURES, State
from dagwright.resources.task import TriggerRule

# A verdict is the state that the instance goes to.
RUN = State.QUEUED
WAIT = State.PENDING
SKIP = State.SKIPPED
BLOCKED = State.UPSTREAM_FAILED


def verdict(rule: TriggerRule, seen: Set[State], done: bool) -> State:
    if done and not seen:
        return RUN
    succeeded, skipped, failed = State.SUCCESS in seen, State.SKIPPED in seen, not FAILURES.isdisjoint(seen)
    # Whether the rule can tell already, what it says then, and what it says otherwise once all are settled.
    match rule:
        case TriggerRule.ALL_SUCCESS:
            known, early, last = failed, BLOCKED, SKIP if skipped else RUN
        case TriggerRule.ALL_FAILED:
            known, early, last = succeeded or skipped, SKIP, RUN
        case TriggerRule.ALL_DONE:
            known, early, last = False, RUN, RUN
        case TriggerRule.ALL_DONE_MIN_ONE_SUCCESS:
            known, early, last = skipped, SKIP, RUN if succeeded else BLOCKED
        case TriggerRule.ALL_SKIPPED:
            known, early, last = succeeded or failed, SKIP, RUN
        case TriggerRule.ONE_SUCCESS:
            known, early, last = succeeded, RUN, BLOCKED if failed else SKIP
        case TriggerRule.ONE_FAILED:
            known, early, last = failed, RUN, SKIP
        case TriggerRule.ONE_DONE:
            known, early, last = succeeded or State.FAILED in seen, RUN, SKIP
        case TriggerRule.NONE_FAILED:
            known, early, last = failed, BLOCKED, RUN
        case TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS:
            known, early, last = failed, BLOCKED, RUN if succeeded else SKIP
        case TriggerRule.NONE_SKIPPED:
            known, early, last = skipped, SKIP, RUN
        case TriggerRule.ALWAYS:
            known, early, last = True, RUN, RUN
    return early if known else last if done else WAIT


def teardown_verdict(setups: Set[State], done: bool) -> State:
    """A teardown waits for all that is upstream, and runs if any of its setups succeeded."""
    return verdict(TriggerRule.ONE_SUCCESS, setups, True) if done else WAIT


def summary(states: Set[State]) -> State:
    """The one state that stands for a task whose instances have these."""
    order = (State.RUNNING, State.QUEUED, State.UP_FOR_RETRY, State.WAITING, State.PENDING)
    settled = (State.FAILED, State.CANCELLED, State.UPSTREAM_FAILED, State.SUCCESS, State.SKIPPED)
    return next(state for state in (*order, *settled) if state in states)
