"""What a runner is given. A kind of task that runs here has a module of its name, with a function `run(job)`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dagwright.runtime.api import Api
    from dagwright.runtime.context import Context


class Job:
    def __init__(self, api: Api, work: dict[str, Any], context: Context, home: str) -> None:
        self._api, self._kind = api, work["kind"]
        self.settings: dict[str, Any] = work["settings"]
        """The rendered fields of the kind's model, by their Python names."""
        self.limit: int = work["limit"]
        """The most bytes that the return value may have."""
        self.is_sensor: bool = work["sensor"]
        self.needs_value: bool = work["keepsValue"] or work["branch"] or work["shortCircuit"]
        """Whether the return value is stored, or chooses what follows."""
        self.context = context
        context.requirements = tuple(work["requirements"])
        self.home = home
        """A folder that is removed when the task ends."""

    def run(self) -> Any:
        if self.context.requirements and not self.settings.get("other_interpreter"):
            from dagwright.runtime.requirements import provide

            provide(self.context.requirements)
        # Not `importlib`, whose import would add to every task's start.
        return __import__(f"dagwright.runtime.{self._kind}", fromlist=["run"]).run(self)

    def evaluate(self, field: str, **names: Any) -> Any:
        """Has the operator render a field that needs further names, since the image may have no Jinja."""
        return self._api.post("/runtime/evaluate", {"field": field, "names": names})["value"]
