import random
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest

from dagwright.core.cron import Cron
from dagwright.core.timetable import Interval, Timetable
from dagwright.resources.dag import Schedule
from dagwright.resources.problems import InvalidError
from tests.conformance import cases


def at(text):
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def timetable(zone="UTC", created="2026-03-10T10:17:00", **schedule):
    return Timetable(Schedule.model_validate(schedule), zone, at(created))


def runs(table, watermark=None, now=None):
    while interval := table.skip_to_latest(watermark, now) if now else table.after(watermark):
        yield interval
        watermark = interval.end


def span(start, end):
    return Interval(at(start), at(end), at(end))


@pytest.mark.parametrize("case", cases("schedules"))
def test_agrees_with_airflow(case):
    cause = {"cron": case["cron"]} if "cron" in case else {"every": f"{case['every_seconds']}s"}
    if case["kind"] == "manual":
        interval = timetable(case["timezone"], **cause).manual(at(case["at"]))
        assert [interval.start, interval.end] == [at(time) for time in case["interval"]]
    elif case["runs"] == "error":
        with pytest.raises(InvalidError, match=r"schedule\.cron"):
            timetable(**cause)
    else:
        table = timetable(case["timezone"], start=case["start_date"], end=case["end_date"], **cause)
        found = islice(runs(table, now=None if case["catchup"] else at(case["now"])), 8)
        assert [[run.logical_date, run.start, run.end, run.run_after] for run in found] == [
            [at(time) for time in run] for run in case["runs"]
        ]


def clock_changes(zone, year):
    hours = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(hours=6 * step) for step in range(4 * 365)]
    return [a for a, b in pairwise(hours) if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()]


ZONES = [
    *((zone, 2024) for zone in ("Europe/Berlin", "Europe/Dublin", "America/New_York", "America/St_Johns")),
    *((zone, 2024) for zone in ("America/Havana", "America/Santiago", "America/Nuuk", "Africa/Cairo", "Asia/Beirut")),
    *((zone, 2024) for zone in ("Africa/Casablanca", "Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll")),
    ("America/Sao_Paulo", 2018),
    ("America/Caracas", 2016),
    ("Asia/Pyongyang", 2015),
    ("Asia/Tehran", 2021),
    ("Pacific/Apia", 2011),
]


@pytest.mark.parametrize(("zone", "year"), ZONES)
def test_intervals_tile_time_from_wherever_they_are_asked_for(zone, year):
    rng = random.Random(zone)
    changes = clock_changes(ZoneInfo(zone), year)
    assert changes
    for change in changes * 5:
        minutes = rng.choice(["0", "30", "*/20", "20,40", "10,50", "45"])
        line = f"{minutes} {rng.choice(['*', '*/2', '0-3', '2', '2,3', '23,0', '1-23'])} * * *"
        table = timetable(zone, cron=line)
        intervals = list(table.between(change - timedelta(hours=3), change + timedelta(hours=30)))
        assert all(a.start < a.end == b.start for a, b in pairwise(intervals)), line
        for interval, following in pairwise(intervals[:30]):
            inside = following.start + (following.end - following.start) * rng.random()
            assert table.after(interval.end) == following, line
            assert table.after(inside).end == following.end, line
            assert table.manual(inside) == Interval(interval.start, interval.end, inside), line
            assert table.skip_to_latest(intervals[0].start, inside) == interval, line


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Antarctica/Troll"])
@pytest.mark.parametrize("time", ["30 1", "15 2"])
def test_a_daily_job_runs_once_on_each_day_of_a_year(zone, time):
    table = timetable(zone, cron=f"{time} * * *", start="2024-01-01", end="2025-01-01")
    days = [run.start.astimezone(ZoneInfo(zone)).date() for run in runs(table)]
    assert len(days) == len(set(days)) == 366


def test_a_firing_is_not_after_or_before_itself():
    cron = Cron("@daily", "UTC")
    assert cron.after(at("2026-03-02")) == at("2026-03-03")
    assert cron.before(at("2026-03-02")) == at("2026-03-01")


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ({"cron": "@daily"}, span("2026-03-10", "2026-03-11")),
        ({"cron": "@daily", "window": "instant"}, span("2026-03-11", "2026-03-11")),
        ({"every": "1h"}, span("2026-03-10T10:17", "2026-03-10T11:17")),
        ({"every": "1h", "window": "instant"}, span("2026-03-10T11:17", "2026-03-10T11:17")),
        ({"once": True}, span("2026-03-10T10:17", "2026-03-10T10:17")),
        ({"once": "2020-01-01"}, span("2020-01-01", "2020-01-01")),
        ({"once": True, "start": "2027-01-01"}, span("2027-01-01", "2027-01-01")),
        ({"cron": "@daily", "start": "2026-03-01", "timeZone": "Asia/Tokyo"}, None),
    ],
)
def test_the_first_run_of_a_new_dag(schedule, first):
    assert timetable(**schedule).after(None) == (first or span("2026-02-28T15:00", "2026-03-01T15:00"))


def test_once_is_not_run_again_by_a_dag_that_is_created_again():
    (only,) = runs(timetable(once=True))
    assert timetable(once=True, created="2026-04-01").after(only.end) is None
    assert timetable(once="2026-05-01").after(only.end) == span("2026-05-01", "2026-05-01")


def test_an_edit_neither_repeats_nor_drops_time():
    watermark = at("2026-03-12T07:00")
    assert timetable(cron="@daily").after(watermark) == span("2026-03-12T07:00", "2026-03-13")
    assert timetable(every="6h", start="2026-01-01").after(watermark) == span("2026-03-12T07:00", "2026-03-12T12:00")
    assert timetable(cron="@daily", start="2026-04-01").after(watermark) == span("2026-04-01", "2026-04-02")


def test_an_interval_is_not_skipped_to_before_its_delay_has_passed():
    table = timetable(cron="@daily", delay="2h", start="2026-03-01")
    assert table.skip_to_latest(None, at("2026-03-10T01:59")).start == at("2026-03-08")
    assert table.skip_to_latest(None, at("2026-03-10T02:00")) == Interval(
        at("2026-03-09"), at("2026-03-10"), at("2026-03-10T02:00")
    )


@pytest.mark.parametrize("cause", [{"every": "1s"}, {"cron": "* * * * * *"}])
def test_a_century_of_missed_seconds_is_skipped(cause):
    latest = timetable(**cause, start="1926-01-01").skip_to_latest(None, at("2026-01-01T00:00:00.5"))
    assert latest == span("2025-12-31T23:59:59", "2026-01-01")


def test_a_backfill_may_reach_back_before_the_start():
    table = timetable(every="1d", start="2026-03-01T06:00:00Z", window="instant")
    assert [run.start for run in table.between(at("2026-02-01"), at("2026-02-02T06:00"))] == [
        at("2026-02-01T06:00"),
        at("2026-02-02T06:00"),
    ]


def test_a_schedule_ends_with_its_years_or_with_the_calendar():
    assert len(list(runs(timetable(cron="0 0 1 1 * 0 2030-2032", window="instant")))) == 3
    assert timetable(cron="@daily", start="9999-12-31").after(None) is None
    assert timetable(cron="@daily", end="9999-12-31").after(None) is not None


def test_assets_have_no_intervals():
    table = timetable(assets={"any": ["orders", "refunds"]})
    assert table.after(None) is table.skip_to_latest(None, at("2030-01-01")) is None
    assert table.manual(at("2026-01-01")) == span("2026-01-01", "2026-01-01")
    assert table.summary == "on orders or 1 more"


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"cron": "0 0 30 2 *"}, "schedule.cron: .* never fires"),
        ({"cron": "0 24 * * *"}, "schedule.cron: '24' cannot be the hour .* 0-23"),
        ({"cron": "0 0 * *"}, "has 4 fields"),
        ({"cron": ""}, "has 0 fields"),
        ({"cron": "@dayly"}, 'Did you mean "@daily"'),
        ({"cron": "@once"}, "once: true"),
        ({"cron": "R 0 * * *"}, "random"),
        ({"cron": "CRON_TZ=UTC 0 0 * * *"}, "timeZone"),
        ({"every": "0s"}, "schedule.every: must be at least 1s"),
        ({"once": False}, "schedule.once: must be true"),
        ({"once": "tomorrow"}, "schedule.once: 'tomorrow' is not a time"),
        ({"cron": "x", "start": "2026-02-01", "end": "2026-01-01"}, "schedule.end: .* before the start.*schedule.cron"),
    ],
)
def test_a_bad_schedule_names_the_field_and_the_cause(schedule, message):
    with pytest.raises(InvalidError, match=message):
        timetable(**schedule)


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ({"cron": "@daily"}, "2026-03-10"),
        ({"cron": "@daily", "window": "instant"}, "2026-03-11"),
        ({"cron": "@daily", "delay": "11h"}, "2026-03-09"),
        ({"cron": "@daily", "start": "2026-04-01"}, "2026-04-01"),
        ({"cron": "@daily", "start": None}, "2026-03-10"),
        ({"cron": "@daily", "end": "2026-03-09"}, None),
        ({"cron": "@daily", "since": "2026-03-12"}, "2026-03-11"),
        ({"cron": "@daily", "since": "2026-03-12T00:00:01Z", "start": None}, "2026-03-12"),
        ({"cron": "@daily", "since": "9999-12-31"}, "9000-01-01"),
        ({"every": "7h", "start": "2026-03-09"}, "2026-03-10T04:00"),
        ({"every": "7h", "start": None}, "2026-03-10T10:17"),
        ({"once": True}, None),
        ({"once": "2026-03-10"}, None),
        ({"once": True, "start": None}, "2026-03-10T10:17"),
        ({"once": True, "start": "2026-04-01"}, "2026-04-01"),
        ({"once": True, "since": "2020-01-01"}, "2020-01-01"),
    ],
)
@pytest.mark.parametrize("now", [None, at("2026-03-10T10:17")])
def test_what_was_due_before_since_is_left_out(schedule, first, now):
    found = next(runs(timetable(**{"start": "2020-01-01", "since": "applied"} | schedule), now=now), None)
    assert (found and found.logical_date) == (first and at(first))


def test_a_time_as_since_stands_in_for_a_missing_start_and_holds_after_the_first_run():
    table = timetable(cron="@daily", since="2026-03-05")
    assert table.after(None) == table.after(at("2026-02-01")) == span("2026-03-04", "2026-03-05")
    assert table.after(at("2026-03-07")) == span("2026-03-07", "2026-03-08")


@pytest.mark.parametrize("case", cases("several_lines"))
def test_several_lines_fire_as_in_airflow(case):
    table = timetable(case["timezone"], cron=case["cron"], start=case["start_date"], window="instant")
    found = islice(runs(table, now=None if case["catchup"] else at(case["now"])), len(case["runs"]))
    # Airflow loses the 2:30 that a clock change moves to 3:30, if another line fires at 3:00. Dagwright runs it.
    moved = {"2026-03-28": ["2026-03-29T01:30:00Z"], "2026-03-08": ["2026-03-08T07:30:00Z"]}
    lost = moved.get(case["start_date"][:10], []) if "30 1,2 * * *" in case["cron"] else []
    assert [run.run_after for run in found] == sorted(map(at, case["runs"] + lost))[: len(case["runs"])]


@pytest.mark.parametrize(("zone", "year"), ZONES[:5])
def test_the_intervals_of_several_lines_lie_between_the_firings_of_any(zone, year):
    lines = ["30 2 * * *", "30 3 * * *", "0,30 * * * *", "15 0-3 * * *"]
    for change in clock_changes(ZoneInfo(zone), year):
        first, last = change - timedelta(hours=6), change + timedelta(hours=12)
        alone = (timetable(zone, cron=line).between(first, last) for line in lines)
        table = timetable(zone, cron=lines)
        found = list(table.between(first, last))
        assert [each.start for each in found] == sorted({each.start for intervals in alone for each in intervals})
        for each in reversed(found):
            assert table.after(each.start) == table.manual(each.end) == each


def nested(depth):
    return {"any" if depth % 2 else "all": [f"a{depth}", *([nested(depth - 1)] if depth > 1 else [])]}


@pytest.mark.parametrize(
    ("schedule", "summary"),
    [
        ({"cron": ["@daily"], "timeZone": "Asia/Tokyo"}, "@daily (Asia/Tokyo)"),
        ({"cron": [f"{minute} 1 * * *" for minute in range(20)]}, "0 1 * * *; 1 1 * * *; 2 1 * * *; 17 more"),
        ({"every": "1h", "assets": nested(3)}, "every 1h, or on a3 or (a2 and (a1))"),
        ({"assets": nested(8)}, "on a condition of 8 assets"),
        ({"assets": {"all": [f"a{index}" for index in range(1000)]}}, "on a0 and 999 more"),
    ],
)
def test_the_summary_stays_short(schedule, summary):
    assert timetable(**schedule).summary == summary


@pytest.mark.parametrize(
    ("schedule", "complaint"),
    [
        ({"cron": []}, "or a list of them"),
        ({"cron": 5}, "a cron line in quotes"),
        ({"cron": ["@daily"] * 21}, "over the limit of 20"),
        ({"cron": ["@daily", "61 * * * *"]}, "cannot be the minute in '61 "),
        ({"cron": ["@daily", "* 2 * * * *"]}, "these match 3,601"),
        ({"cron": "@daily", "every": "1h", "assets": nested(1)}, "exactly one of cron, every, once, or assets"),
        ({"assets": nested(9)}, "limit of 8 levels"),
        ({"assets": {"all": ["a", {"any": ["b"] * 200}]}}, "names 201"),
        ({"assets": {"all": ["a", {"any": []}]}}, "any must be a list of at least one"),
        ({"assets": {"all": [{"any": ["a", {"one": ["b"]}]}]}}, "exactly one of all, any"),
        ({"assets": {"all": [["a", "b"]]}}, "must be an asset's name"),
    ],
)
def test_a_schedule_past_a_limit_or_of_a_wrong_shape_says_so(schedule, complaint):
    with pytest.raises((InvalidError, ValueError), match=complaint):
        timetable(**schedule)
