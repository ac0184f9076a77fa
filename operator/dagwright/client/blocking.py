"""`dagwright.Client`: the REST API of a `dagwright server`, for Python programs."""

import asyncio
import json
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Coroutine, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from dagwright.api.actions import RETRY, Act, ChangeRun, Rerun, Trigger
from dagwright.api.artifacts import ArtifactRow
from dagwright.api.asset_updates import UpdateAsset
from dagwright.api.backfills import CreateBackfill
from dagwright.api.dags import ChangeDag, DagDetail, DagRow
from dagwright.api.errors import ForbiddenError, RefusedError
from dagwright.api.operation import Answer, Operation
from dagwright.api.runs import RunRow
from dagwright.api.summary import RunSummary
from dagwright.api.xcoms import GetXCom
from dagwright.client import downloads
from dagwright.client.base import SERVER_VARIABLE
from dagwright.client.server import ServerClient, Token
from dagwright.client.summary import fetch_summary, summary_at_end
from dagwright.client.tailing import Selection, Tail
from dagwright.core.records import UNMAPPED, instance_name
from dagwright.resources.dagrun import ActionType
from dagwright.resources.status import Phase

Result = TypeVar("Result")

_RUNS_AT_ONCE = 200


class Client:
    """The runs of one namespace. Methods block, may be called from any thread, and raise `ClientError`.

    By default `url` is $DAGWRIGHT_SERVER, `token` is $DAGWRIGHT_TOKEN or the text of $DAGWRIGHT_TOKEN_FILE, and
    `namespace` is the only one that the token may see, or else `default`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | Token | None = None,
        namespace: str | None = None,
        ca_file: str | None = None,
    ) -> None:
        if not (url := url or os.environ.get(SERVER_VARIABLE)):
            raise RefusedError(f"Give the server's address, or set {SERVER_VARIABLE}")
        # A loop of its own, so that it also works where one is running already, as in a notebook.
        self._loop, opened = asyncio.new_event_loop(), list[ServerClient]()
        thread = threading.Thread(target=_serve, args=(self._loop, opened), name="dagwright-client", daemon=True)
        thread.start()
        self._close = weakref.finalize(self, _stop, self._loop, thread)
        source = token if token is None or callable(token) else token.strip
        self._client = self._wait(ServerClient.connect(url, source, namespace, ca_file))
        opened.append(self._client)
        self.namespace = self._client.namespace

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, operation: Operation[Answer]) -> Answer:
        """Any operation of `dagwright.api`, such as `ListInstances(run=name)`."""
        return self._wait(self._client.call(operation))

    def dags(self) -> list[DagRow]:
        return self._wait(self._client.all_dags())

    def dag(self, dag: str) -> DagDetail:
        return self._wait(self._client.dag(dag))

    def runs(self, dag: str | None = None, phase: Phase | None = None) -> Iterator[RunRow]:
        """Newest first. Pages are fetched as they are needed."""
        before = None
        while True:
            page = self._wait(self._client.runs(dag, phase, before, _RUNS_AT_ONCE))
            yield from page.runs
            if (before := page.next) is None:
                return

    def trigger(
        self,
        dag: str,
        params: dict[str, Any] | None = None,
        name: str | None = None,
        logical_date: str | date | None = None,
        no_cache: bool = False,
    ) -> str:
        """Starts a run, and gives its name. With a `name`, calling it again starts no second run."""
        when = None if logical_date is None else _time(logical_date)
        return self.call(Trigger(dag=dag, params=params or {}, name=name, logical_date=when, no_cache=no_cache)).name

    def run(self, run: str) -> RunSummary:
        """The run as it is now, with its results, and all its instances with their XComs."""
        return self._wait(fetch_summary(self._client, run))

    def wait(self, run: str, timeout: float | None = None) -> RunSummary:
        """The same, once the run has ended in any phase. It rides out restarts, and raises `TimeoutError`."""

        async def ended() -> RunSummary:
            try:
                async with asyncio.timeout(timeout):
                    return await summary_at_end(self._client, run)
            except TimeoutError:
                raise TimeoutError(f"Gave up waiting for {run}, which goes on") from None

        return self._wait(ended())

    def xcom(self, run: str, task: str, key: str = "return_value", map_index: int = UNMAPPED) -> Any:
        if (text := self.call(GetXCom(run=run, task=task, key=key, map_index=map_index)).text) is None:
            raise ForbiddenError(f"The XCom {key} of {task} is sensitive, so only tasks can read it")
        return json.loads(text)

    def artifacts(self, run: str, task: str | None = None, key: str | None = None) -> list[ArtifactRow]:
        return self._wait(downloads.all_artifacts(self._client, run, task, key))

    def download(self, run: str, artifact: ArtifactRow | dict[str, Any], path: str | Path) -> None:
        """Takes one of `artifacts`, or an XCom's reference. Makes the file or folder `path`, which must not exist."""
        if isinstance(artifact, dict):
            artifact = self._wait(downloads.one_artifact(self._client, run, str(artifact.get("id"))))
        self._wait(downloads.download(self._client, run, artifact, Path(path)))

    def rerun(
        self,
        run: str,
        start: str,
        *more: str,
        params: dict[str, Any] | None = None,
        name: str | None = None,
        no_cache: bool = False,
    ) -> str:
        """Starts a new run from these tasks, with the other results of `run`, and returns its name."""
        wanted = {"run": run, "from": (start, *more), "params": params or {}, "name": name, "noCache": no_cache}
        return self.call(Rerun.model_validate(wanted)).name

    def log(self, run: str, task: str, map_index: int | None = None, try_number: int | None = None) -> str:
        """What the task has logged so far, by default in its latest try.

        Without an index, each line of a mapped task starts with its instance, as in `dagwright logs`.
        """

        async def read() -> str:
            tail = Tail(self._client, run, Selection(task, map_index, try_number))
            parts = defaultdict[int, list[str]](list)
            async for attempt, text in tail.read():
                parts[attempt.map_index].append(text)
            logs = {index: "".join(texts) for index, texts in parts.items()}
            if map_index is not None or UNMAPPED in logs:
                return "".join(logs.values())
            return "".join(
                f"[{instance_name(task, index)}] {line}\n" for index, log in logs.items() for line in log.splitlines()
            )

        return self._wait(read())

    def retry(self, run: str, latest_version: bool = False, note: str = "") -> str:
        """Runs again what failed or was cancelled, and all that it held up. Like each action, it says what it did."""
        return self.call(Act(run=run, type=ActionType.CLEAR, latest_version=latest_version, note=note, **RETRY)).message

    def clear(self, run: str, task: str, *more: str, downstream: bool = False, note: str = "") -> str:
        return self.call(
            Act(run=run, type=ActionType.CLEAR, tasks=(task, *more), downstream=downstream, note=note)
        ).message

    def approve(self, run: str, *tasks: str, note: str = "") -> str:
        """By default, all tasks that wait for it."""
        return self.call(Act(run=run, type=ActionType.APPROVE, tasks=tasks, note=note)).message

    def reject(self, run: str, *tasks: str, note: str = "") -> str:
        return self.call(Act(run=run, type=ActionType.REJECT, tasks=tasks, note=note)).message

    def cancel(self, run: str) -> str:
        return self.call(ChangeRun(run=run, cancel=True)).message

    def suspend_dag(self, dag: str, suspend: bool = True) -> DagRow:
        return self.call(ChangeDag(dag=dag, suspend=suspend))

    def backfill(
        self,
        dag: str,
        start: str | date,
        end: str | date,
        params: dict[str, Any] | None = None,
        name: str | None = None,
        rerun: Literal["none", "failed", "all"] = "none",
    ) -> str:
        """Creates a Backfill, and gives its name."""
        request = CreateBackfill(
            dag=dag, start=_time(start), end=_time(end), params=params or {}, name=name, rerun=rerun
        )
        return self.call(request).name

    def update_asset(self, asset: str, extra: dict[str, Any] | None = None, name: str | None = None) -> str:
        """Tells the Dags that wait for this asset. With a `name`, calling it again within a day does nothing."""
        return self.call(UpdateAsset(asset=asset, extra=extra or {}, name=name)).name

    def _wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        if not self._close.alive:
            work.close()
            raise RefusedError("The client is closed")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.


def _serve(loop: asyncio.AbstractEventLoop, opened: Sequence[ServerClient]) -> None:
    loop.run_forever()
    for client in opened:
        loop.run_until_complete(client.close())
    loop.close()


def _stop(loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    loop.call_soon_threadsafe(loop.stop)
    if thread is not threading.current_thread():
        thread.join()


def _time(given: str | date) -> str:
    return given if isinstance(given, str) else given.isoformat()
