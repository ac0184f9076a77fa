"""Connections: Secrets that reach a task as `DAG_CONN_<NAME>_<KEY>`, without passing through the operator."""

from __future__ import annotations

import json
import os
import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from dagwright.sdk.exceptions import NotFound, TaskFailure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger
    from typing import Any

_KEYS = ("uri", "type", "host", "port", "login", "password", "schema", "extra")


class Connection:
    """Has Airflow's attributes. A key given beside `uri` overrides that part of the URI."""

    def __init__(
        self,
        conn_id: str,
        conn_type: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | str | None = None,
        extra: str | None = None,
        uri: str | None = None,
    ) -> None:
        self.conn_id = conn_id
        try:
            parts = urlsplit(uri or "")
            self.port = int(port) if port else parts.port
        except ValueError:
            # The cause is left out, since it may quote a part of the password.
            raise TaskFailure(
                f"the connection {conn_id!r} has no valid host and port. "
                "In a URI, percent-encode characters such as / ? # and @ in the password"
            ) from None
        # `parts.hostname` is in lower case, which would spoil the path of a socket.
        host_in_uri = re.sub(r":\d*$", "", parts.netloc.rpartition("@")[2]).strip("[]")
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.conn_type = conn_type or parts.scheme or None
        self.host = host or unquote(host_in_uri) or None
        self.login = login or unquote(parts.username or "") or None
        self.password = password or unquote(parts.password or "") or None
        self.schema = schema or unquote(parts.path[1:]) or None
        self.extra = extra or query.get("__extra__") or (json.dumps(query) if query else None)

    @classmethod
    def get(cls, conn_id: str) -> Connection:
        prefix = f"DAG_CONN_{re.sub('[^A-Z0-9]', '_', conn_id.upper())}_"
        given = {key: os.environ.get(prefix + key.upper()) for key in _KEYS}
        if not any(given.values()):
            raise NotFound(
                f"the connection {conn_id!r} did not reach this task. Add it to the task's `connections`, and check "
                f"that its Secret exists and has some of the keys {', '.join(_KEYS)}"
            )
        return cls(conn_id, conn_type=given.pop("type"), **given)

    get_connection_from_secrets = get

    @property
    def extra_dejson(self) -> dict[str, Any]:
        try:
            extra = json.loads(self.extra or "{}")
        except ValueError:
            extra = None
        if not isinstance(extra, dict):
            raise TaskFailure(f"`extra` of the connection {self.conn_id!r} must be a JSON object")
        return extra

    def get_uri(self) -> str:
        host = self.host or ""
        address = f"[{host}]" if re.fullmatch(r"[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,}", host) else quote(host, safe="")
        user = quote(self.login or "", safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        extra = self.extra_dejson
        flat = all(isinstance(value, str) for value in extra.values())
        return "".join(
            (
                f"{self.conn_type or ''}://",
                f"{user}@" if user else "",
                f"{address}:{self.port}" if self.port else address,
                f"/{quote(self.schema)}" if self.schema else "",
                f"?{urlencode(extra if flat else {'__extra__': self.extra})}" if extra else "",
            )
        )

    def __repr__(self) -> str:
        return f"Connection({self.conn_id!r})"


class BaseHook:
    """The base of users' own hooks."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """Takes anything, since Airflow 1.10's hooks pass up a `source`."""

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @property
    def log(self) -> Logger:
        import logging

        return logging.getLogger(type(self).__name__)
