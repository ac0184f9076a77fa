"""The queue through which every change to a run, and every start of one, is made.

An event adds a step for its owner, a run or a Dag. The queue gives these guarantees:

- An owner's steps run in order, one at a time, and never within the call that added them. A step that returns a
  coroutine keeps its owner to itself until that has ended.
- After its steps the owner is reconciled, which starts whatever has become due. So a step only records what happened.
- Namespaces are served in rotation, and so are the owners of each. The event loop gets control back every few
  milliseconds.
- An unexpected error goes to the handler for that kind of owner, and touches no other.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar, overload

from dagwright.core.failures import FatalError, TaskError, internal_error
from dagwright.engine.background import Background

T = TypeVar("T")
Pending = Coroutine[Any, Any, None] | None
Step = Callable[[], Pending]

log = logging.getLogger(__name__)


class Owner(Protocol):
    @property
    def namespace(self) -> str: ...


class _Handlers(NamedTuple):
    reconcile: Callable[[Any], Pending]
    on_error: Callable[[Any, TaskError], None]


@dataclass(slots=True, eq=False)
class _Backlog:
    owner: Owner
    steps: deque[Step | None] = field(default_factory=deque)
    """None stands for reconciling."""
    has_reconcile: bool = False


class WorkQueue:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._handlers: dict[type, _Handlers] = {}
        self._backlogs: dict[Owner, _Backlog] = {}
        self._ready: dict[str, deque[_Backlog]] = {}
        self._namespaces: deque[str] = deque()
        self._drain_soon = background.coalesced(self._drain)

    def register(
        self, kind: type[T], on_error: Callable[[T, TaskError], None], reconcile: Callable[[T], Pending] | None = None
    ) -> None:
        self._handlers[kind] = _Handlers(reconcile or (lambda _: None), on_error)

    def add(self, owner: Owner, step: Step) -> None:
        self._backlog_of(owner).steps.append(step)

    def reconcile(self, owner: Owner) -> None:
        """Has the owner reconciled after the steps that it has now. Asking again before that adds nothing."""
        backlog = self._backlog_of(owner)
        if not backlog.has_reconcile:
            backlog.has_reconcile = True
            backlog.steps.append(None)

    @overload
    async def call(self, owner: Owner, step: Callable[[], Coroutine[Any, Any, T]]) -> T: ...

    @overload
    async def call(self, owner: Owner, step: Callable[[], T]) -> T: ...

    async def call(self, owner: Owner, step: Callable[[], Any]) -> Any:
        """Adds a step, and gives its result. Its TaskError is raised here, and so is one for an unexpected error."""
        answer: asyncio.Future[Callable[[], Any]] = self._background.loop.create_future()

        def reply(result: Callable[[], Any]) -> None:
            if not answer.cancelled():
                answer.set_result(result)

        @contextmanager
        def replying_to_errors() -> Iterator[None]:
            try:
                yield
            except TaskError as error:
                reply(partial(_raise, error))
            except Exception as error:
                reply(partial(_raise, internal_error(error)))
                raise

        async def finish(rest: Coroutine[Any, Any, Any]) -> None:
            with replying_to_errors():
                result = await rest
                reply(lambda: result)

        def begin() -> Pending:
            with replying_to_errors():
                result = step()
                if isinstance(result, Coroutine):
                    return finish(result)
                reply(lambda: result)
            return None

        self.add(owner, begin)
        return (await answer)()

    def spawn(self, owner: Owner, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A background task whose errors are the owner's."""

        async def guarded() -> None:
            with self.blaming(owner):
                await work

        task = self._background.spawn(guarded())
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has started.
        return task

    @contextmanager
    def blaming(self, owner: Owner) -> Iterator[None]:
        """For code outside the queue. An error in it goes to the owner's handler, as a step."""
        try:
            yield
        except FatalError:
            raise
        except Exception as error:
            self.blame(owner, error)

    def blame(self, owner: Owner, error: Exception) -> None:
        self.add(owner, partial(_raise, error))

    def _backlog_of(self, owner: Owner) -> _Backlog:
        if (backlog := self._backlogs.get(owner)) is None:
            backlog = self._backlogs[owner] = _Backlog(owner)
            self._make_ready(backlog)
        return backlog

    def _make_ready(self, backlog: _Backlog) -> None:
        namespace = backlog.owner.namespace
        if namespace not in self._ready:
            self._ready[namespace] = deque()
            self._namespaces.append(namespace)
        self._ready[namespace].append(backlog)
        self._drain_soon()

    def _drain(self) -> None:
        is_over = self._background.time_slice()
        while self._namespaces and not is_over():
            namespace = self._namespaces.popleft()
            backlog = self._ready[namespace].popleft()
            if self._ready[namespace]:
                self._namespaces.append(namespace)
            else:
                del self._ready[namespace]
            self._run_next(backlog)
        if self._namespaces:
            self._drain_soon()

    def _run_next(self, backlog: _Backlog) -> None:
        owner, step = backlog.owner, backlog.steps.popleft()
        backlog.has_reconcile &= step is not None
        try:
            rest = step() if step else self._handlers[type(owner)].reconcile(owner)
        except Exception as error:
            rest = None
            self._fail(owner, error)
        if step:
            self.reconcile(owner)
        if rest:
            self._background.spawn(self._await(backlog, rest)).add_done_callback(lambda _: rest.close())
        else:
            self._put_back(backlog)

    async def _await(self, backlog: _Backlog, rest: Coroutine[Any, Any, None]) -> None:
        try:
            await rest
        except Exception as error:
            self._fail(backlog.owner, error)
        self._put_back(backlog)

    def _put_back(self, backlog: _Backlog) -> None:
        if backlog.steps:
            self._make_ready(backlog)
        else:
            del self._backlogs[backlog.owner]

    def _fail(self, owner: Owner, error: Exception) -> None:
        if isinstance(error, FatalError):
            raise error
        log.error("Could not handle %s", owner, exc_info=error)
        try:
            self._handlers[type(owner)].on_error(owner, internal_error(error))
        except Exception:
            log.exception("Could not record the failure of %s", owner)


def _raise(error: Exception) -> Any:
    raise error
