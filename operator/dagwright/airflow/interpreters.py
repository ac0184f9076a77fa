"""Calls a function in another interpreter, where `interpreter_program.py` runs it.

Both processes run the same task's code, so they exchange pickles, as in Airflow. What belongs to the running task,
such as `dag_run`, stays here, and the other process uses it through a proxy.
"""

from __future__ import annotations

import ast
import inspect
import io
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from datetime import datetime
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any

import dagwright
from dagwright.airflow.interpreter_program import PROTOCOL
from dagwright.sdk.exceptions import Refused
from dagwright.sdk.files import File

_PROGRAM = "dagwright.airflow.interpreter_program"
_SECONDS_TO_STOP = 10


def call_in(
    python: str,
    env: Mapping[str, str],
    function: Callable[..., Any],
    arguments: tuple[Any, Any],
    names: Mapping[str, Any],
    context: Any,
    serializer: str,
) -> tuple[int, Any]:
    """The process's exit code, and the function's result or a `Refused` for its error. `names` are its globals."""
    function = inspect.unwrap(function)
    files, shared = os.environ["DAG_FILES"], _Shared(serializer)
    setup = {
        "source": _source(function),
        "file": function.__code__.co_filename,
        "name": function.__code__.co_name,
        "names": names,
        "path": [folder for folder in sys.path if folder.startswith(files)],
        "runtime": (sys.implementation.cache_tag, str(Path(dagwright.__file__).parent.parent)),
        "context": context,
    }
    messages = [shared.dumps(setup), shared.dumps(arguments)]
    loader: Any = getattr(find_spec(_PROGRAM), "loader", None)
    link, other_end = Pipe()
    with other_end:
        command = [python, "-u", "-c", loader.get_source(_PROGRAM), str(other_end.fileno())]
        process = subprocess.Popen(command, env=env, pass_fds=[other_end.fileno()])
    try:
        with link:
            result = _serve(link, shared, messages)
        return process.wait(), result
    finally:
        _stop(process)


def _serve(link: Connection, shared: _Shared, messages: list[bytes]) -> Any:
    try:
        for message in messages:
            link.send_bytes(message)
        while True:
            kind, *parts = shared.loads(link.recv_bytes())
            if kind == "returned":
                return parts[0]
            if kind == "raised":
                return Refused(*parts)
            operation, args, kwargs = parts
            try:
                answer = True, operation(*args, **kwargs)
            except Exception as error:
                answer = False, (type(error).__module__, type(error).__name__, str(error))
            link.send_bytes(shared.dumps(answer))
    except (EOFError, ConnectionError):  # The process has ended, and its exit code says how.
        return None


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()


def _source(function: Callable[..., Any]) -> str:
    """The function alone, on its own line numbers, without the decorators that made it a task."""
    lines, first = inspect.getsourcelines(function)
    text = ("if True:\n" + "\n" * (first - 2) if lines[0][0].isspace() else "\n" * (first - 1)) + "".join(lines)
    definition = next(each for each in ast.walk(ast.parse(text)) if hasattr(each, "decorator_list"))
    decorators: list[ast.expr] = vars(definition)["decorator_list"]
    ends = (each.end_lineno or 0 for each in decorators if re.search("virtualenv|external_python", ast.dump(each)))
    last = max(ends, default=0)
    return "\n".join("" if first <= at <= last else line for at, line in enumerate(text.split("\n"), 1))


class _Shared:
    """Pickles values for the other process, and keeps the objects that it has proxies of."""

    def __init__(self, serializer: str) -> None:
        self._serializer = serializer
        self._objects: list[Any] = []

    def dumps(self, value: Any) -> bytes:
        try:
            return self._dumps(pickle.Pickler, value)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            if self._serializer == "pickle":
                raise Refused("NotSerializable", f"a value cannot be passed to the function: {error}") from None
        return self._dumps(import_module(self._serializer).Pickler, value)

    def _dumps(self, base: type, value: Any) -> bytes:
        pickler = type("Pickler", (base,), {"persistent_id": lambda _, each: self._stand_in(each)})
        pickler(written := io.BytesIO(), PROTOCOL).dump(value)
        return written.getvalue()

    def _stand_in(self, value: Any) -> tuple[str, Any] | None:
        packages = {str(base.__module__).partition(".")[0] for base in type(value).__mro__}
        if "pendulum" in packages and isinstance(value, datetime):  # The other may have another version, or none.
            return "time", (value.isoformat(), getattr(value.tzinfo, "key", None))
        if isinstance(value, File):
            return "value", os.fspath(value)
        is_ours = "dagwright" in packages or str(getattr(value, "__module__", "")).startswith("dagwright.")
        if is_ours and isinstance(value, str):
            return "value", str.__str__(value)
        if is_ours or isinstance(value, (ModuleType, MethodType)):
            self._objects.append(value)
            return "proxy", len(self._objects) - 1
        return None

    def loads(self, data: bytes) -> Any:
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": lambda _, at: self._objects[at]})
        try:
            return unpickler(io.BytesIO(data)).load()
        except (ImportError, AttributeError) as error:
            message = f"the result has a type that only the function's environment has: {error}. Return plain values"
            raise Refused("NotSerializable", message) from None
