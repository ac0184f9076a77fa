"""The kinds of value that fields hold, and how each is spelled."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, StrictBool, StrictInt, WithJsonSchema

from dagwright.resources.base import Rule, validations

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"([0-9]{1,9}(\.[0-9]{1,6})?)(ms|s|m|h|d|w)"
_DURATION = rf"^(0|({_PART}){{1,6}})$"
_LONGEST = timedelta(days=36500)
_HOUR, _SIXTY = "([01][0-9]|2[0-3])", "[0-5][0-9]"
_CLOCK = rf"{_HOUR}:{_SIXTY}(:{_SIXTY}(\.[0-9]{{1,9}})?)? ?([Zz]|[+-]{_HOUR}:?{_SIXTY})?"
_TIME = rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([Tt ]{_CLOCK})?$"
_REAL_DAY = Rule(
    "size(self) >= 10 && !self.startsWith('0000') && !format.date().validate(self.substring(0, 10)).hasValue()",
    "must be a day of the calendar, written as 2026-03-01, or a time such as 2026-03-01T06:30:00Z",
)
APPLIED = "applied"
MOST_CRON_LINES = 20
_ZONE_HINT = "Use a name such as Europe/Berlin or UTC"
# CEL also takes an offset or the server's own zone, and fails on a name that it does not know.
_KNOWN_ZONE = Rule(
    "self.matches('^[A-Z][^:]*$') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",
    f"no such time zone. {_ZONE_HINT}",
)


def parse_duration(text: object) -> timedelta:
    if not isinstance(text, str) or not re.fullmatch(_DURATION, text):
        raise ValueError(f"{text!r} is not a duration. Write a number and a unit, such as 90s, 5m, 1h30m or 7d")
    if _seconds_in(text) > _LONGEST.total_seconds():
        raise ValueError(f"{text} is longer than the limit of 100 years")
    return read_duration(text)


def read_duration(text: str) -> timedelta:
    """Parses a duration without checking it. Use it only for text that `parse_duration` has accepted before."""
    return timedelta(seconds=_seconds_in(text))


def _seconds_in(duration: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, _, unit in re.findall(_PART, duration))


def format_duration(duration: timedelta) -> str:
    rest = round(duration.total_seconds() * 1000)
    text = ""
    for unit in ("d", "h", "m", "s", "ms"):
        count, rest = divmod(rest, round(_UNITS[unit] * 1000))
        if count:
            text += f"{count}{unit}"
    return text or "0s"


def parse_time(text: str, zone: str = "UTC") -> datetime:
    """Reads a date or an RFC 3339 time, and gives it in UTC. One without an offset is a wall time in `zone`."""
    if not re.fullmatch(_TIME, text):
        raise ValueError(f"{text!r} is not a time. Write a date as 2026-03-01, or a time as 2026-03-01T06:30:00Z")
    try:
        time = datetime.fromisoformat(text.upper())
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a time: {error}") from None


def parse_end(text: str, zone: str) -> datetime:
    """The last moment that the end of a range includes. A date includes its whole day."""
    time = parse_time(text, zone)
    if len(text) > len("2026-03-01") or text == str(date.max):
        return time
    return parse_time(str(date.fromisoformat(text) + timedelta(days=1)), zone) - timedelta(microseconds=1)


def format_time(seconds: float) -> str:
    """A time since the epoch, as Kubernetes writes it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _check_time(text: str) -> str:
    parse_time(text)
    return text


def check_since(text: str) -> str:
    try:
        return text if text == APPLIED else _check_time(text)
    except ValueError as error:
        raise ValueError(f'{error}. Or write "{APPLIED}", for when the Dag is first applied') from None


def _check_zone(name: str) -> str:
    # Lower-case names such as `localtime` and `right/UTC` exist on only some machines, so they are refused.
    if name[:1].isupper():
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name).key
    raise ValueError(f"no time zone {name!r}. {_ZONE_HINT}")


def check_numbers(value: Any) -> Any:
    """Refuses the numbers that the API server would round or reject."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            check_numbers(item)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"JSON cannot hold {value}. Write it in quotes")
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError(f"Kubernetes rounds integers past 64 bits, such as {value}. Write it in quotes")
    return value


def _check_scalar(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError("must be text, a number or a boolean")
    return value


def _check_cron(value: Any) -> Any:
    lines = value if isinstance(value, list) else [value]
    if not (lines and all(isinstance(line, str) for line in lines)):
        raise ValueError("must be a cron line in quotes, or a list of them")
    if len(lines) > MOST_CRON_LINES:
        raise ValueError(f"{len(lines):,} lines are over the limit of {MOST_CRON_LINES}")
    return value


SCHEMALESS = {"x-kubernetes-preserve-unknown-fields": True}

Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "pattern": _DURATION}),
]
_TIME_SCHEMA = {"type": "string", "pattern": _TIME, "maxLength": 40}
# Kept as written, since a bare date means nothing without the Dag's zone. Read it with `parse_time`.
Time = Annotated[str, AfterValidator(_check_time), WithJsonSchema(_TIME_SCHEMA | validations(_REAL_DAY))]
# The API server refuses a CRD that has the rule on the calendar for each of 5,000 tasks, as too costly.
TimeOfTask = Annotated[str, AfterValidator(_check_time), WithJsonSchema(_TIME_SCHEMA)]
_APPLIED_OR_DAY = Rule(f"self == '{APPLIED}' || ({_REAL_DAY.rule})", f"{_REAL_DAY.message}, or {APPLIED}")
Since = Annotated[
    str,
    AfterValidator(check_since),
    WithJsonSchema(
        {"type": "string", "pattern": f"^{APPLIED}$|{_TIME}", "maxLength": 40, **validations(_APPLIED_OR_DAY)}
    ),
]
Zone = Annotated[
    str, AfterValidator(_check_zone), WithJsonSchema({"type": "string", "maxLength": 100, **validations(_KNOWN_ZONE)})
]
Json = Annotated[Any, AfterValidator(check_numbers), WithJsonSchema({**SCHEMALESS, "nullable": True})]
UncheckedObject = Annotated[dict[str, Any], WithJsonSchema({"type": "object", **SCHEMALESS})]
JsonObject = Annotated[UncheckedObject, AfterValidator(check_numbers)]
Scalar = Annotated[Json, AfterValidator(_check_scalar), WithJsonSchema(SCHEMALESS)]
# `true` or a time. A pattern applies only to text. A null is dropped, so that it does not count as a choice.
Once = Annotated[Json, WithJsonSchema({**SCHEMALESS, "pattern": _TIME})]
# One line or several. The API server checks only a list.
CronLines = Annotated[
    Any,
    AfterValidator(_check_cron),
    WithJsonSchema({**SCHEMALESS, "items": {"type": "string"}, "minItems": 1, "maxItems": MOST_CRON_LINES}),
]
Flag = StrictBool
Count = Annotated[StrictInt, Field(ge=0, le=2**31 - 1)]
Positive = Annotated[StrictInt, Field(ge=1, le=2**31 - 1)]
# The name of a task or a group, or a Dag's id, with the characters that Airflow allows.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$", max_length=250)]
LONGEST_ASSET_NAME = 1500
# The details of one update of an asset, as JSON.
BYTES_OF_AN_EXTRA = 4096
AssetName = Annotated[str, Field(min_length=1, max_length=LONGEST_ASSET_NAME)]
