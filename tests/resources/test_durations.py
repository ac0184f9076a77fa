import random
import re
from datetime import timedelta

import pytest
from pydantic import TypeAdapter

from dagwright.resources.values import Duration, format_duration, parse_duration

UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds", "ms": "milliseconds"}


def test_a_duration_is_the_sum_of_its_parts_and_survives_being_written():
    chance = random.Random(1)
    for _ in range(2000):
        parts = {unit: chance.randrange(1000) for unit in chance.sample(list(UNITS), chance.randint(1, 6))}
        duration = timedelta(**{UNITS[unit]: count for unit, count in parts.items()})

        assert parse_duration("".join(f"{count}{unit}" for unit, count in parts.items())) == duration
        assert parse_duration(format_duration(duration)) == duration


def test_any_text_is_read_or_refused_by_name_and_the_crd_agrees():
    chance, pattern, read = random.Random(2), TypeAdapter(Duration).json_schema()["pattern"], 0
    pieces = [*"0019.", "999999999", *UNITS, *UNITS, "-", " ", "\n", "\0", "e9", "٣", "H"]
    for _ in range(20_000):
        text = "".join(chance.choices(pieces, k=chance.randrange(5)))
        try:
            assert parse_duration(text) >= timedelta(0)
        except ValueError as error:
            assert ("100 years" if re.fullmatch(pattern, text) else "is not a duration") in str(error)
        else:
            read += 1
            assert re.fullmatch(pattern, text)
    assert read > 500


@pytest.mark.parametrize("value", [90, 1.5, None, True, "90", "5m\n", "1h 30m"])
def test_a_number_without_a_unit_and_stray_space_are_refused(value):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(value)
