"""Keeps the secrets that a task is known to hold out of its log and its error message.

It covers what is written through `sys.stdout` and `sys.stderr`, also where a secret is split over several writes, and
the output of the programs that `subprocess`, `os.system` or `multiprocessing` starts once a secret is known.
"""

from __future__ import annotations

import io
import json
import os
import re
import sys
from _thread import RLock

from dagwright.runtime.importing import when_imported
from dagwright.runtime.values import TAG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from dagwright.runtime.children import Children

# Starts the name of a second copy of each variable from a Secret. The operator cannot list a Secret's keys.
COPY_PREFIX = "DAG_MASKED_"
_MASK = b"***"
# Masking anything shorter would garble the log, and give the secret away by doing so.
_SHORTEST = 4
_SECRET_KEY = r"(?i)pass|pwd|secret|token|credential|authorization|keyfile_dict|(api|access|private)_?key"

_secrets: set[bytes] = set()
_pattern: re.Pattern[bytes] | None = None
_outputs: list[_MaskedOutput] = []
_children: list[Children] = []


def add(secret: Any) -> None:
    """Masks this text from now on, or every text inside this list or object."""
    _add_spellings({text.encode(errors="backslashreplace") for text in _spellings(secret)})


def _add_spellings(spellings: set[bytes]) -> None:
    global _pattern, _secrets
    if spellings - _secrets:
        if _outputs and not _secrets:
            _mask_children()
        _secrets = _secrets | spellings
        _pattern = re.compile(b"|".join(map(re.escape, sorted(_secrets, key=len, reverse=True))))


def _spellings(secret: Any) -> Iterable[str]:
    """Each text in the secret, in the forms in which a log may show it: as it is, by `repr`, and as JSON."""
    if isinstance(secret, dict) and TAG in secret:
        yield from _spellings(secret.get("value"))
    elif isinstance(secret, (dict, list)):
        for part in secret.values() if isinstance(secret, dict) else secret:
            yield from _spellings(part)
    elif isinstance(secret, str) and len(text := secret.strip()) >= _SHORTEST:
        yield from (text, repr(text)[1:-1], json.dumps(text)[1:-1])


def add_environment(names: Iterable[str]) -> None:
    """Masks the variables with these names or with a copy, and the secret parts of every connection."""
    add([os.environ.get(name) for name in names])
    add([os.environ.pop(name) for name in list(os.environ) if name.startswith(COPY_PREFIX)])
    for name, value in os.environ.items():
        if not name.startswith("DAG_CONN_"):
            continue
        if name.endswith("_PASSWORD"):
            _add_password(value)
        elif name.endswith("_EXTRA"):
            _add_extra(value)
        elif name.endswith("_URI"):
            _add_connection(value)
        elif name.endswith("_HOST"):
            _add_passwords_of_urls(value)


def _add_password(password: str) -> None:
    from urllib.parse import quote, quote_plus

    raw = password.encode(errors="backslashreplace")
    add([password, quote(raw), quote(raw, safe=""), quote_plus(raw)])


def _add_connection(text: str) -> None:
    """Masks a URI or Airflow's JSON form. The secrets of one that is malformed are secrets all the same."""
    from urllib.parse import parse_qsl, unquote

    from dagwright.sdk.connection_forms import MalformedError, read_fields

    if text.lstrip().startswith("{"):
        _add_extra(text)
    else:
        if password := re.search(r"(?s)^(?:[^/@]*://)*[^:]*:(?!//)(.*)@", text):
            add([password[1], password[1].partition("@")[0]])
            _add_password(unquote(password[1]))
        _add_extra(json.dumps(dict(parse_qsl(text.strip().partition("?")[2]))))
        for name, written in re.findall(r"[?&]([^=&]*)=([^&]*)", text):
            add(written if re.search(_SECRET_KEY, name) else None)
    try:
        fields = read_fields(text)
    except MalformedError:
        return
    _add_password(fields.get("password", ""))
    _add_passwords_of_urls(fields.get("host", ""))
    _add_extra(fields.get("extra") or "{}")


def _add_passwords_of_urls(text: str) -> None:
    from urllib.parse import unquote

    for password in re.findall(r"://[^:/\s]*:([^/\s]+)@", text):
        add(password)
        _add_password(unquote(password))


def _add_extra(text: str) -> None:
    def visit(fields: dict[str, Any]) -> dict[str, Any]:
        for key, value in fields.items():
            if re.search(_SECRET_KEY, key):
                _add_password(value) if isinstance(value, str) else add(value)
            elif isinstance(value, str):
                _add_passwords_of_urls(value)
        return fields

    try:
        json.loads(text, object_hook=visit, parse_int=str)
    except ValueError:
        add(text)
        visit(dict(re.findall(r"""(\w+)["']\s*:\s*["']([^"']*)""", text)))


def mask(text: str) -> str:
    """The text with its secrets masked, and with invalid Unicode escaped."""
    return _masked(text.encode(errors="backslashreplace")).decode()


def _masked(data: bytes) -> bytes:
    return _pattern.sub(_MASK, data) if _pattern else data


def _safe_length(data: bytes) -> int:
    """How many bytes can be written now. The rest could be the start of a secret, and waits for the next write."""
    end = len(data)
    for secret in _secrets:
        start = data.find(secret[:1], max(0, len(data) - len(secret) + 1), end)
        while start >= 0 and not secret.startswith(data[start:]):
            start = data.find(secret[:1], start + 1, end)
        end = start if start >= 0 else end
    if _pattern and end < len(data):
        # A whole secret may end with the start of another, and must not be cut in two.
        end = next((match.start() for match in _pattern.finditer(data) if match.start() < end < match.end()), end)
    return end


class _MaskedOutput(io.BufferedIOBase):
    def __init__(self, descriptor: int, name: str) -> None:
        self.name = name
        self._descriptor = descriptor
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._held = b""
        self._lock = RLock()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        data = bytes(data)
        with self._lock:
            self._held += data
            self._send(_safe_length(self._held))
        return len(data)

    def release(self) -> None:
        with self._lock:
            self._send(len(self._held))

    def _send(self, length: int) -> None:
        ready, self._held = _masked(self._held[:length]), self._held[length:]
        while ready:
            ready = ready[os.write(self._descriptor, ready) :]


def mask_output() -> None:
    """Replaces stdout and stderr with masking streams. They are UTF-8 and line-buffered, whatever the image sets."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        _outputs.append(output := _MaskedOutput(descriptor, f"<{name}>"))
        stream = io.TextIOWrapper(output, "utf-8", "backslashreplace", line_buffering=True)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _mask_children() -> None:
    def writer(descriptor: int) -> Callable[[bytes], object]:
        # Children get a separate buffer, so that the task's own lines cannot land in the middle of a secret.
        _outputs.append(output := _MaskedOutput(descriptor, "<children>"))
        return output.write

    def patch(subprocess: Any) -> None:
        from dagwright.runtime.children import Children

        _children.append(Children(subprocess, writer))

    when_imported("subprocess", patch)
    when_imported("multiprocessing", _mask_workers)
    vars(os)["system"] = _system


class _KnownSecrets:
    """Turns masking on in the process that unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _mask_worker, (_secrets,)


def _mask_worker(secrets: set[bytes]) -> None:
    if not _outputs:
        mask_output()
    _add_spellings(secrets)


def _mask_workers(multiprocessing: Any) -> None:
    """A worker that is spawned, and not forked, inherits nothing. It is sent its `Process`, with all attributes."""
    start = multiprocessing.process.BaseProcess.start

    def start_masked(process: Any) -> None:
        process._dagwright_secrets = _KnownSecrets()
        start(process)

    multiprocessing.process.BaseProcess.start = start_masked


def _system(command: Any) -> int:
    """`os.system` by way of `subprocess`, with the same wait status."""
    import subprocess

    code = subprocess.call(os.fsdecode(command), shell=True, close_fds=False)
    return code << 8 if code >= 0 else -code


def flush_output() -> None:
    for children in _children:
        children.drain()
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except (AttributeError, ValueError):
            pass  # The task has closed it, or put something else in its place.
    for output in _outputs:
        output.release()
