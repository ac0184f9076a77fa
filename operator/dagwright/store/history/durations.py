"""How long a task took. Every page, command and answer of the API takes its figure from here.

An instance takes from the start of its first try to its result, or to now. That includes the pauses between retries
and polls. It leaves out the wait for the first pod, a pod's exit after the result, and tries from before a clear. A
mapped task takes from its first instance's start to its last one's end, and at most as long as all of them in a row:
one may have been retried days later.
"""

import time

import sqlalchemy as sa

from dagwright.resources.status import SETTLED
from dagwright.store.queries import looked_up
from dagwright.store.tables import attempts, instances

_I, _A = instances.c, attempts.c
_NOW = sa.bindparam("now", callable_=time.time, type_=sa.Double)
# A mark replaces the time of the result with its own, which may be days later. So what is marked has no duration.
_IS_TIMED = _I.started_at.is_not(None) & (_I.reason != "Marked")
# The engine notes a pod's exit, and the result that follows from it, within this many seconds of each other.
_SAME_STEP = 1

BEGAN = sa.case((_IS_TIMED, _I.started_at))
ENDED = sa.case((~_IS_TIMED, None), (_I.state.in_(SETTLED), _I.finished_at), else_=_NOW)

INSTANCE_TOOK = ENDED - BEGAN
"""In seconds. Null if the instance has not started."""
_SPAN, IN_A_ROW = sa.func.max(ENDED) - sa.func.min(BEGAN), sa.func.sum(INSTANCE_TOOK)
TASK_TOOK = sa.case((_SPAN < IN_A_ROW, _SPAN), else_=IN_A_ROW)
"""The same, for a query of instances that is grouped by run and task."""
QUEUED_FOR = (
    sa.func.coalesce(_I.started_at, sa.case((_I.state.in_(SETTLED), _I.finished_at), else_=_NOW)) - _I.queued_at
)
"""The wait that comes before an instance's duration. Null if it has not been queued."""

_EXIT = sa.func.coalesce(_A.exited_at, _NOW)
_GAVE_THE_RESULT = (_I.attempts == _A.number) & _I.finished_at.between(_A.started_at, _EXIT + _SAME_STEP)
_RESULT = looked_up(_I.finished_at, attempts).where(_GAVE_THE_RESULT)
ATTEMPT_TOOK = sa.func.coalesce(_RESULT, _EXIT) - _A.started_at
"""Up to the instance's result if this attempt gave it, so that a task with one try takes as long as that try."""
