"""Each row of the Airflow page has a case in `make conformance`."""

from itertools import pairwise

from conformance.cases import all_cases, rows
from conformance.comparing import known_differences, matches
from tests.docs.pages import tokens
from tests.support.machine import ROOT


def first_cells() -> list[str]:
    """Those of the tables from "Defaults" on."""
    page = tokens(ROOT / "docs/airflow.md")
    page = page[[token.content for token in page].index("Defaults") :]
    starts = (
        place for place, pair in enumerate(pairwise(page)) if [each.type for each in pair] == ["tr_open", "td_open"]
    )
    return [page[place + 2].content for place in starts]


def test_each_row_has_a_name():
    named = [[name for name, start in rows().items() if cell.startswith(start)] for cell in first_cells()]
    assert named == [[name] for name in rows()]


def test_each_row_has_a_case_that_fits_its_table():
    cases = all_cases()
    assert {case.row for case in cases} == rows().keys()
    assert [case.name for case in cases if bool(case.refused) != case.row.startswith("refused-")] == []


def test_each_known_difference_names_cases_that_exist():
    names = [case.name for case in all_cases()]
    patterns = {pattern for difference in known_differences() for pattern in difference.cases}
    assert [pattern for pattern in patterns if not any(matches((pattern,), name) for name in names)] == []
