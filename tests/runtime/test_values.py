"""Values come back as they went, and data from outside cannot do more than be data."""

import dataclasses
import enum
import json
import math
import sys
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import attrs
import pendulum
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagwright.runtime.values import TAG, Record, decode, encode, to_json
from dagwright.sdk.exceptions import Refused


@dataclasses.dataclass(frozen=True, slots=True)
class Stay:
    host: str
    nights: tuple[date, ...]


def round_trip(value):
    return decode(json.loads(to_json(encode(value))))


HASHABLE = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.just(TAG)
    | st.binary()
    | st.dates()
    | st.times()
    | st.datetimes()
    | st.timedeltas()
    | st.decimals(allow_nan=False)
    | st.uuids()
)
VALUES = st.recursive(
    HASHABLE | st.sets(HASHABLE) | st.frozensets(HASHABLE),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(HASHABLE, inner),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_any_value_comes_back_equal(value):
    back = round_trip(value)
    assert back == value
    assert encode(back) == encode(value)


@pytest.mark.parametrize(
    "value",
    [
        2**63 + 1,
        1.0,
        Decimal("1.10"),
        UUID(int=7),
        {"z": 1, "a": 2},
        {TAG: "date", "value": "not one"},
        datetime(2026, 3, 1, 6, 30, tzinfo=UTC),
        datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")),
        pendulum.datetime(2026, 3, 1, tz="Europe/Berlin"),
        pendulum.datetime(2026, 3, 1),
        time(6, 30, 0, 5),
        Stay("é", (date(2026, 3, 1),)),
        math.nan,
        -math.inf,
    ],
    ids=repr,
)
def test_the_type_and_the_spelling_survive(value):
    assert repr(round_trip(value)) == repr(value)


def test_subclasses_come_back_as_their_plain_kind():
    colour = enum.Enum("Colour", {"RED": "red"})
    values = [colour.RED, namedtuple("Point", "x y")(1, 2), pendulum.duration(days=9, hours=-1)]
    assert round_trip(values) == ["red", (1, 2), timedelta(days=9, hours=-1)]


def test_json_is_left_as_it_is():
    data = {"b": [1, 2.5, None, True], "a": {"value": "x"}}
    assert to_json(encode(data)) == b'{"b":[1,2.5,null,true],"a":{"value":"x"}}'


def test_a_dataclass_passes_through_a_task_that_lacks_its_class():
    stay = Stay("a", (date(2026, 3, 1),))
    record = decode(encode(stay), classes=False)
    assert (record.host, record["nights"]) == ("a", stay.nights)
    assert round_trip(record) == stay


class Level(enum.Enum):
    HIGH = "high"


class Order(pydantic.BaseModel):
    day: date = pydantic.Field(alias="orderDay")
    level: Level
    url: pydantic.HttpUrl


class ReadsFiles(pydantic.BaseModel):
    path: str

    def __init__(self, **fields):
        raise AssertionError("the constructor was called")


@attrs.frozen
class Batch:
    _file: Path
    order: Order


def test_models_attrs_classes_and_paths_keep_their_types():
    batch = Batch(Path("/data/a.csv"), Order(orderDay="2026-03-01", level="high", url="https://example.com/a"))
    assert round_trip(batch) == batch
    assert round_trip(decode(encode(batch), classes=False)) == batch
    assert decode(encode(batch), classes=False).order.day == "2026-03-01"


def test_a_model_is_validated_and_its_own_constructor_is_never_called():
    with pytest.raises(Refused, match="the Order from another task is not valid"):
        decode({TAG: "dataclass", "name": f"{__name__}:Order", "value": {}})
    assert type(decode({TAG: "dataclass", "name": f"{__name__}:ReadsFiles", "value": {"path": "a"}})) is Record


@pytest.mark.parametrize("name", ["this:s", "subprocess:Popen", "os:system", f"{__name__}:Stay.__init__"])
def test_a_value_cannot_import_or_build_what_it_names(name):
    assert type(decode({TAG: "dataclass", "name": name, "value": {}})) is Record
    assert "this" not in sys.modules


@pytest.mark.parametrize("data", [{TAG: "date"}, {TAG: "pickle", "value": ""}, {TAG: "decimal", "value": "x"}])
def test_a_forged_tag_is_refused(data):
    with pytest.raises(Refused, match="not a value that Dagwright wrote"):
        decode(data)


def test_what_cannot_be_written_is_named():
    loop = []
    loop.append(loop)
    for value, complaint in [
        ({"a": [json.JSONDecoder()]}, "type json.decoder.JSONDecoder .* pass a reference"),
        (loop, "contains itself"),
        ("\ud800", "surrogates"),
    ]:
        with pytest.raises(Refused, match=complaint):
            round_trip(value)
