"""Tasks that poll. In the mode `poke` one pod makes all pokes, and in `reschedule` each has a pod of its own."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from dagwright.sdk.dates import as_duration
from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.exceptions import FailTask, NotFound, NotReady, SensorTimeout, SkipTask, TaskFailure, Timeout
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.bash import run_bash
from dagwright.sdk.operators.python import PythonOperator

DEFAULT_TIMEOUT = timedelta(days=7)
DEFAULT_INTERVAL = 60
FS_DEFAULT = "fs_default"
BACKOFF = 2


class PokeReturnValue:
    """A sensor's answer, with the result to store once it is done."""

    def __init__(self, is_done: bool, xcom_value: Any = None) -> None:
        self.is_done = is_done
        self.xcom_value = xcom_value

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator):
    """Subclass it and write `poke`."""

    mode = "poke"
    """What Airflow's code expects to read. Without the argument, the compiler chooses by the file's imports."""

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = DEFAULT_INTERVAL,
        timeout: timedelta | float = DEFAULT_TIMEOUT,
        soft_fail: bool = False,
        mode: str | None = None,
        deferrable: bool = True,
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.poke_interval = as_duration(poke_interval).total_seconds()
        self.timeout = as_duration(timeout).total_seconds()
        self.soft_fail = soft_fail
        if mode not in (None, "poke", "reschedule"):
            raise DeclarationError(f'mode must be "poke" or "reschedule", and not {mode!r}')
        if mode:
            self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.max_wait = as_duration(max_wait) if max_wait else None
        self.silent_fail = silent_fail
        self.never_fail = never_fail

    def poke(self, context: Any) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{type(self).__name__} needs a poke(self, context)")

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def execute(self, context: Any) -> Any:
        reschedules = self.declaration.reschedules
        started = context["ti"].first_started_at if reschedules else time.time()
        give_up, pause = started + self.timeout, self.poke_interval
        while not (answer := self._poll(context)):
            # The operator would give up as well, but could call no callback.
            if time.time() >= give_up:
                raise (SkipTask if self.soft_fail else SensorTimeout)(self._timeout_message())
            if reschedules:
                raise NotReady
            time.sleep(pause)
            if self.exponential_backoff:
                longest = self.max_wait.total_seconds() if self.max_wait else self.timeout
                pause = max(min(pause * BACKOFF, longest, give_up - time.time()), 0)
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def _timeout_message(self) -> str:
        return f"Still not ready after {self.timeout:g} s"

    def _poll(self, context: Any) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except NotReady:
            if self.declaration.reschedules:
                raise  # Its text is shown in the task's status.
            return False
        except SkipTask:
            raise
        except (Exception, Timeout) as error:
            is_final = isinstance(error, (FailTask, Timeout))
            if self.silent_fail and not is_final:
                self.log.exception("The sensor's check failed, and will be made again")
                return False
            if self.never_fail or (self.soft_fail and is_final):
                raise SkipTask(str(error)) from error
            raise


class PythonSensor(BaseSensorOperator, PythonOperator):
    """Polls until the function returns something true."""

    def poke(self, context: Any) -> Any:
        return self.execute_callable(context)


class BashSensor(BaseSensorOperator):
    """Polls until the command exits with 0. With `retry_exit_code`, any other code is a failure."""

    runs_without_python = True
    template_fields: Sequence[str] = ("bash_command", "env")
    python_arguments = ("silent_fail", "never_fail")
    runs_python_for = ("success", "failure")

    def __init__(
        self,
        *,
        bash_command: str,
        env: Mapping[str, Any] | None = None,
        retry_exit_code: int | None = None,
        output_encoding: str = "utf-8",
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.bash_command = bash_command
        self.env = env
        self.retry_exit_code = retry_exit_code

    def poke(self, context: Any) -> bool:
        code, _ = run_bash(self, self.bash_command, self.env, context)
        if code and self.retry_exit_code not in (None, code):
            raise TaskFailure(f"bash ended with exit code {code}")
        return code == 0


class FileSensor(BaseSensorOperator):
    """Polls until a file matches `filepath`, or a matching folder holds one. Mount the volume with `pod_template`."""

    template_fields: Sequence[str] = ("filepath",)

    def __init__(
        self, *, filepath: str, recursive: bool = False, fs_conn_id: str = FS_DEFAULT, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.filepath = filepath
        self.recursive = recursive
        self.fs_conn_id = fs_conn_id

    def _folder(self) -> str:
        """The `path` of the connection, at which a relative `filepath` starts. The default one need not exist."""
        from dagwright.sdk.connections import Connection

        try:
            return str(Connection.get(self.fs_conn_id).extra_dejson.get("path", ""))
        except NotFound:
            if self.fs_conn_id != FS_DEFAULT:
                raise
            return ""

    def poke(self, context: Any) -> bool:
        from glob import iglob
        from pathlib import Path

        pattern = str(Path(self._folder(), self.filepath))
        matches = map(Path, iglob(pattern, recursive=self.recursive))  # noqa: PTH207 (the pattern is absolute)
        return any(path.is_file() or any(inner.is_file() for inner in path.rglob("*")) for path in matches)
