"""What the engine does for each kind of task. All that run in a pod are alike to it."""

from dagwright.engine.kinds.base import Kind
from dagwright.engine.kinds.empty import Empties
from dagwright.engine.kinds.pod import InPods
from dagwright.engine.kinds.trigger import Triggers
from dagwright.engine.kinds.wait import Waits
from dagwright.resources.task import TaskKind

KINDS: dict[TaskKind, type[Kind]] = {
    **{kind: InPods for kind in TaskKind if kind.needs_pod},
    TaskKind.WAIT: Waits,
    TaskKind.TRIGGER: Triggers,
    TaskKind.EMPTY: Empties,
}
