"""Finds the secrets that a task holds, and masks them in text. `relay.py` applies this to the task's log."""

from __future__ import annotations

import json
import os
import re

from dagwright.runtime.values import TAG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

# Starts the name of a second copy of each variable from a Secret. The operator cannot list a Secret's keys.
COPY_PREFIX = "DAG_MASKED_"
_MASK = b"***"
# Masking anything shorter would garble the log, and give the secret away by doing so.
SHORTEST = 4
_SHORTEST_LINE = 12
# A part of a connection's path or query that is this long is taken for a token, as in a webhook's address.
SHORTEST_TOKEN = 16
_SECRET_KEY = r"(?i)pass|pwd|secret|token|credential|authorization|keyfile_dict|(api|access|private)_?key"
# Narrower, since variables have names such as `passenger_table`.
_SECRET_VARIABLE = (
    r"(?i)pass(w|phrase|$)|pwd|secret|token|cred(s|ential)|authorization|keyfile_dict|(api|access|private)[_-]?key"
)

_secrets: set[bytes] = set()
_pattern: re.Pattern[bytes] | None = None
# Each is called with the spellings of a new secret.
listeners: list[Callable[[set[bytes]], None]] = []


def add(secret: Any) -> None:
    """Masks this text from now on, or every text inside this list or object."""
    add_spellings({text.encode(errors="backslashreplace") for text in _spellings(secret)})


def add_spellings(spellings: set[bytes]) -> None:
    global _pattern, _secrets
    if new := spellings - _secrets:
        for listener in listeners:
            listener(new)
        _secrets = _secrets | spellings
        _pattern = re.compile(b"|".join(map(re.escape, sorted(_secrets, key=len, reverse=True))))


def _spellings(secret: Any) -> Iterable[str]:
    """Each text in the secret, in the forms in which a log may show it: as it is, by `repr`, and as JSON.

    The longer lines of a text count too, since a key may be printed line by line or with other line breaks.
    """
    if isinstance(secret, dict) and TAG in secret:
        yield from _spellings(secret.get("value"))
    elif isinstance(secret, (dict, list)):
        for part in secret.values() if isinstance(secret, dict) else secret:
            yield from _spellings(part)
    elif isinstance(secret, str) and len(text := secret.strip()) >= SHORTEST:
        yield from (text, repr(text)[1:-1], repr(text.encode(errors="backslashreplace"))[2:-1], json.dumps(text)[1:-1])
        yield from (line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE)


def has(text: str) -> bool:
    """Whether this text is masked as a whole."""
    return text.strip().encode(errors="backslashreplace") in _secrets


def add_variable(key: str, text: str, is_secret: bool) -> None:
    """Masks all of a variable that is a secret or is named like one, and of any other the secret fields of its JSON."""
    try:
        data = json.loads(text)
    except (RecursionError, ValueError):
        data = text
    if data is None or isinstance(data, bool) or data in ("True", "False"):
        return
    if re.search(_SECRET_VARIABLE, key):
        add([text, data])
    elif is_secret:
        add(text)
    if isinstance(data, (dict, list)):
        _add_extra(text)


def add_environment(names: Iterable[str]) -> None:
    """Masks the variables with these names or with a copy, and the secret parts of every connection."""
    secrets = {name: os.environ.get(name, "") for name in names}
    secrets.update({name: os.environ.pop(name) for name in list(os.environ) if name.startswith(COPY_PREFIX)})
    add(list(secrets.values()))
    for name, value in secrets.items():
        if "AIRFLOW_VAR_" in name:  # Code that reads it as JSON prints it in another form.
            _add_extra(value)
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
            _add_tokens(value)
        elif name.endswith("_SCHEMA"):
            _add_tokens(f"/{value}")


def _add_tokens(address: str) -> None:
    """The long parts of its path and query. A webhook's token may span several, so its whole path counts too."""
    from urllib.parse import unquote, unquote_plus

    path, _, query = re.sub(r"^(?:[^/@]*://)*[^/?]*", "", address.strip()).partition("?")
    parts = [*path.split("/"), *(pair.partition("=")[2] for pair in query.split("&"))]
    if re.match(r"(?i)\s*https?://", address):
        parts.append(path.strip("/"))
    for part in parts:
        if len(unquote(part)) >= SHORTEST_TOKEN:
            add([part, unquote_plus(part)])
            _add_password(unquote(part))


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
        _add_tokens(text)
        _add_extra(json.dumps(dict(parse_qsl(text.strip().partition("?")[2]))))
        for name, written in re.findall(r"[?&]([^=&]*)=([^&]*)", text):
            add(written if re.search(_SECRET_KEY, name) else None)
    try:
        fields = read_fields(text)
    except MalformedError:
        return
    _add_password(fields.get("password", ""))
    _add_passwords_of_urls(fields.get("host", ""))
    _add_tokens(fields.get("host", ""))
    _add_tokens(f"{fields.get('conn_type', '')}:///{fields.get('schema', '')}?{fields.get('query', '')}")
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
    return mask_bytes(text.encode(errors="backslashreplace")).decode()


def mask_bytes(data: bytes) -> bytes:
    return _pattern.sub(_MASK, data) if _pattern else data


def safe_length(data: bytes) -> int:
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
