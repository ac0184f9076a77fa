import pytest

from dagwright.resources.problems import suggestion

MANY = [f"{verb}-table-{number}-daily" for verb in ("extract", "load") for number in range(2500)]


@pytest.mark.parametrize(
    "slip", ["laod-table-1234-daily", "oad-table-1234-daily", "load-tble-1234-daily", "load-table-1234-dayli"]
)
def test_a_slip_is_found_among_thousands_of_names(slip):
    assert suggestion(slip, MANY) == ' Did you mean "load-table-1234-daily"?'


def test_a_name_that_is_like_none_gets_no_suggestion():
    assert suggestion("report", MANY) == ""
