"""What all answers share: camelCase names in JSON, and times in RFC 3339."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from typing import Annotated, Any

from pydantic import ConfigDict, GetPydanticSchema, TypeAdapter
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema


class View:
    """The base of answers. They are plain dataclasses, since a page may hold ten thousand."""

    __slots__ = ()
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)


def _moment_schema(*_: object) -> CoreSchema:
    time = core_schema.datetime_schema()
    as_time = partial(datetime.fromtimestamp, tz=UTC)
    serialization = core_schema.plain_serializer_function_ser_schema(as_time, info_arg=False, return_schema=time)
    return core_schema.no_info_after_validator_function(datetime.timestamp, time, serialization=serialization)


# Seconds since the epoch.
Moment = Annotated[float, GetPydanticSchema(_moment_schema)]

adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""The cached serializer and parser for answers of the given type."""
