"""Answers what the templates of one task ask about XComs, variables and states, each thing once."""

import json
from typing import Any

from dagwright.core.failures import TaskError
from dagwright.core.lookups import Lookups, Pull

_MOST_QUESTIONS = 1000


class Unanswered(BaseException):
    """Stops a template that has to wait for an answer. It is no Exception, so that nothing in Jinja catches it."""


class Answers:
    def __init__(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self.texts: dict[str, str] = {}
        """Each answer as JSON, by its question."""

    def known(self, method: str, arguments: dict[str, Any]) -> Any:
        question = json.dumps([method, arguments])
        if question not in self.texts:
            raise Unanswered(method, arguments)
        return json.loads(self.texts[question])

    async def fetch(self, method: str, arguments: dict[str, Any]) -> str:
        question = json.dumps([method, arguments])
        if question not in self.texts:
            if len(self.texts) >= _MOST_QUESTIONS:
                message = (
                    f"the templates look up more than the limit of {_MOST_QUESTIONS:,} values. Pull a list at once"
                )
                raise TaskError("TemplateError", message)
            self.texts[question] = json.dumps(await self._look_up(method, arguments))
        return self.texts[question]

    async def _look_up(self, method: str, arguments: dict[str, Any]) -> Any:
        if method == "pull":
            return await self._lookups.pull(Pull(**arguments))
        if method == "variable":
            return await self._lookups.variable(**arguments)
        return await self._lookups.task_state(**arguments)
