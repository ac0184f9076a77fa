"""Tasks that run in a pod. What the pod runs is for `core.commands` to say."""

from dagwright.core.records import Instance
from dagwright.engine.kinds.base import Kind
from dagwright.engine.state import Run


class InPods(Kind):
    def start(self, run: Run, instance: Instance) -> None:
        self._engine.attempts.request(run, instance)
