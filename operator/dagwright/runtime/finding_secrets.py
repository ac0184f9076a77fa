"""Finds the secrets in a task's environment, connections and variables, and has them masked."""

from __future__ import annotations

import json
import os
import re

from dagwright.runtime.masking import COPY_PREFIX, SHORTEST_TOKEN, add

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_SECRET_KEY = r"(?i)pass|pwd|secret|token|credential|authorization|keyfile_dict|(api|access|private)_?key"
# Narrower, since variables have names such as `passenger_table`.
_SECRET_VARIABLE = (
    r"(?i)pass(w|phrase|$)|pwd|secret|token|cred(s|ential)|authorization|keyfile_dict|(api|access|private)[_-]?key"
)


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
