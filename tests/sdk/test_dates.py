"""Dates that are given as text."""

import pytest

from dagwright.sdk.dates import parse

AIRFLOW = "from airflow import DAG; from airflow.operators.empty import EmptyOperator"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "2026-03-01T00:00:00+00:00") for text in ("2026-03-01", "2026-3-1", "20260301", "2026/03/01 ")),
        ("2026-03-01 6:30", "2026-03-01T06:30:00+00:00"),
        ("20260301T063005Z", "2026-03-01T06:30:05+00:00"),
        ("2026-03-01T06:30:05.25-0330", "2026-03-01T06:30:05.250000-03:30"),
    ],
)
def test_forms(text, expected):
    assert parse(text).isoformat() == expected


def test_start_and_end_may_be_text(specs):
    found = specs(
        """
        from datetime import datetime
        from zoneinfo import ZoneInfo
        with DAG("a", default_args={"start_date": "2026-01-01", "end_date": "2026-02-01"}, schedule_interval="@daily"):
            EmptyOperator(task_id="t")
        start = datetime(2026, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
        with DAG("b", start_date=start, default_args={"end_date": "2026-02-01"}, schedule_interval="@daily"):
            EmptyOperator(task_id="t")
        """,
        imports=AIRFLOW,
    )
    assert [(spec["schedule"]["start"], spec["schedule"]["end"]) for spec in found.values()] == [
        ("2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z"),
        ("2026-01-01T00:00:00+09:00", "2026-02-01T00:00:00+09:00"),
    ]


@pytest.mark.parametrize(("text", "words"), [("01/02/2026", "Write it as 2026-03-01"), ("2026-02-30", "out of range")])
def test_what_is_no_date_is_refused(errors, text, words):
    [error] = errors(f'\nDAG("d", default_args={{"start_date": "{text}"}})')
    assert "flow.py:2: start_date: " in error
    assert words in error
