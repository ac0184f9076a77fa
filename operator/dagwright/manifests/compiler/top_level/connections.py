"""Connections that top-level code gets. They are Secrets, so each of their fields is a placeholder."""

from typing import Any

from dagwright.airflow.connections import Connection
from dagwright.core.names import object_name
from dagwright.manifests.compiler.files import is_users
from dagwright.manifests.compiler.top_level.secrets import Hidden
from dagwright.manifests.compiler.top_level.variables import HiddenJson
from dagwright.manifests.settings import SecretKey
from dagwright.sdk.declaring import caller

_KEYS = {"conn_type": "type", **{key: key for key in ("host", "port", "login", "password", "schema", "extra")}}


class _Optional(Hidden):
    """A field that the connection may lack."""

    may_be_none = True

    def __bool__(self) -> bool:
        self.reject()


class HiddenConnection(Connection):
    def __init__(self, conn_id: str) -> None:
        super().__init__(conn_id)
        for field, key in _KEYS.items():
            source = SecretKey(secret=object_name(conn_id), key=key)
            setattr(self, field, _Optional.of(f"`{field}` of the connection {conn_id!r}", source))

    def __getattribute__(self, name: str) -> Any:
        """A hook gets plain text to build such things as a URI from. The pod builds those again."""
        value = super().__getattribute__(name)
        if isinstance(value, _Optional) and not is_users(caller().file):
            return None if name in ("port", "extra") else str.__str__(value)
        return value

    @property
    def extra_dejson(self) -> Any:
        return HiddenJson.of(f"the JSON of the connection {self.conn_id!r}", None) if is_users(caller().file) else {}

    def get_uri(self) -> str:
        return Hidden.of(f"the URI of the connection {self.conn_id!r}", None)
