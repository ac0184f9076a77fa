"""Tasks that do nothing: points at which to join or split."""

from dagwright.core.records import Instance
from dagwright.engine.kinds.base import Kind
from dagwright.engine.state import Run


class Empties(Kind):
    def start(self, run: Run, instance: Instance) -> None:
        self._engine.tasks.succeed(run, instance)
