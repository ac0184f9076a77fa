"""Column types that behave the same in SQLite and PostgreSQL."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# Compared by its bytes, as in SQLite. A locale's order is slower, and a change of it under an index corrupts that.
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _storable(text: str) -> str:
    return text and text.replace("\0", "\ufffd").encode(errors="replace").decode()


class Codec(NamedTuple):
    """How a field of an encrypted column becomes the text or bytes to encrypt, and back. See `sealing.py`."""

    encode: Callable[[Any], str | bytes]
    decode: Callable[[Any], Any]


AS_PROSE, AS_JSON, AS_BYTES = Codec(_storable, str), Codec(json.dumps, json.loads), Codec(bytes, bytes)


class Instant(sa.TypeDecorator[datetime]):
    """Microseconds since the epoch."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


class Prose(sa.TypeDecorator[str]):
    """Text from a task or a user, without the characters that would make a database refuse the whole commit."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _storable(value)


class Document(sa.TypeDecorator[Any]):
    """JSON as text, since PostgreSQL's own types refuse some strings and reorder keys."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


def choice(enum: type[StrEnum]) -> sa.Enum:
    """Stored as text, so that a new member needs no migration."""
    return sa.Enum(enum, native_enum=False, length=32, values_callable=lambda members: [m.value for m in members])
