"""Renders cheap templates with small inputs in the operator's own process, which takes microseconds."""

import json
from contextlib import AsyncExitStack, suppress
from typing import Any

from dagwright.core.fair_queue import FairQueue
from dagwright.core.json_text import JsonText
from dagwright.core.lookups import NeedsMoreRoomError
from dagwright.core.pacing import MOST_STEPS, Pacer
from dagwright.templates.answers import Answers
from dagwright.templates.cost import is_quick_to_parse
from dagwright.templates.inputs import FACT, PARSED, has_tag, lazy_facts
from dagwright.templates.inspecting import inspect
from dagwright.templates.names import RenderContext
from dagwright.templates.rendering import Source, render_all

_STEPS_TO_COMPILE_A_NODE = 1500
# A member of an array or object costs as much as this many bytes of text.
_BYTES_PER_MEMBER = 32
_MOST_NODES = 300
_MOST_BYTES = 128 * 1024
_STEPS_PER_WORD = 3000
_STEPS_PER_LETTER = 50
# Renderings that wait for a lookup, each holding its earlier answers.
_MOST_WAITING = 64


class _Unanswered(BaseException):
    """Stops a template that has to wait for an answer. It is no Exception, so that nothing in Jinja catches it."""


class _TooManyWords(BaseException):
    """Stops a template whose values would take too long to split."""


class _Inputs:
    """What one rendering has read so far."""

    def __init__(self, answers: Answers, weight: int) -> None:
        self._answers, self._weight = answers, weight
        self._texts: dict[str, JsonText] = {}
        self._room = _MOST_BYTES
        self.steps = 0

    def ask(self, method: str, arguments: dict[str, Any]) -> Any:
        question = json.dumps([method, arguments])
        if not (question in self._texts or (method == FACT and self._admit(question, self._answers.fact(**arguments)))):
            raise _Unanswered(method, arguments)
        text = self._texts[question]
        if text.digest not in PARSED:
            PARSED.make_room(text.size, 2 * _MOST_BYTES)
            PARSED.add(text.digest, text.parse(), text.size, is_tagged=False)
        return PARSED.use(text.digest)

    async def fetch(self, method: str, arguments: dict[str, Any]) -> None:
        """Raises NeedsMoreRoomError if the answer is too costly for this process."""
        question = json.dumps([method, arguments])
        self._room -= len(question)
        if not self._admit(question, await self._answers.fetch(method, arguments, self._room)):
            raise NeedsMoreRoomError

    def charge_for_words(self, value: str) -> None:
        self.steps += len(value) * _STEPS_PER_LETTER + len(value.split()) * _STEPS_PER_WORD
        if self.steps > MOST_STEPS:
            self.steps = MOST_STEPS
            raise _TooManyWords

    def _admit(self, question: str, text: JsonText) -> bool:
        # A tagged value can be short and still costly, as the decimal 1e999999999 is.
        if text.size > self._room or any(map(has_tag, text.chunks)):
            return False
        members = sum(chunk.count(mark) for chunk in text.chunks for mark in (b",", b"[", b"{"))
        steps = self.steps + self._weight * (text.size + members * _BYTES_PER_MEMBER)
        if steps > MOST_STEPS:
            return False
        self._texts[question], self._room, self.steps = text, self._room - text.size, steps
        return True


class InlineRenderer:
    def __init__(self, pacer: Pacer, env_bytes: int) -> None:
        self._pacer, self._env_bytes = pacer, env_bytes
        self._waiting = FairQueue(_MOST_WAITING, share=_MOST_WAITING // 2)

    async def render(
        self, sources: list[Source], answers: Answers, namespace: str
    ) -> tuple[list[Any], dict[str, str]] | None:
        """As `render_all`, or None if this needs a worker process."""
        await self._pacer.wait(namespace)
        if weight := _weight(sources):
            with suppress(NeedsMoreRoomError, _TooManyWords):
                return await self._render(sources, weight, answers, namespace)
        # Finding out may have meant parsing a long template, or writing a large item as JSON.
        self._pacer.charge(MOST_STEPS // 2)
        return None

    async def _render(
        self, sources: list[Source], weight: int, answers: Answers, namespace: str
    ) -> tuple[list[Any], dict[str, str]]:
        inputs, has_waited = _Inputs(answers, weight), False
        facts = lazy_facts(small := answers.small_facts(), inputs.ask)
        async with AsyncExitStack() as stack:
            # A template cannot wait. It stops at each new question, and starts over once that is answered.
            while True:
                try:
                    context = RenderContext(facts, inputs.ask, answers.extra_names, bool(small))
                    return render_all(sources, context, self._env_bytes, inputs.charge_for_words)
                except _Unanswered as stop:
                    method, arguments = stop.args
                finally:
                    self._pacer.charge(inputs.steps + weight * _STEPS_TO_COMPILE_A_NODE)
                if not has_waited:
                    has_waited = True
                    await stack.enter_async_context(self._waiting.hold(namespace))
                await inputs.fetch(method, arguments)
                await self._pacer.wait(namespace)


def _weight(sources: list[Source]) -> int | None:
    total = 0
    for _, source, mode in sources:
        weight = inspect(source, mode).weight if is_quick_to_parse(source) else None
        if weight is None or (total := total + weight + len(source) // 100) > _MOST_NODES:
            return None
    return total
