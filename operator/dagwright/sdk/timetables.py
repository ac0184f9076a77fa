"""Schedules that say for themselves whether a run covers an interval or stands for an instant."""

from __future__ import annotations

from datetime import timedelta, tzinfo

from dagwright.sdk.declaring import refuse


class Timetable:
    def __init__(self, when: str | timedelta, window: str, timezone: str | tzinfo | None = None) -> None:
        self.when = when
        self.window = window
        self.timezone = timezone


class CronDataIntervalTimetable(Timetable):
    def __init__(self, cron: str, timezone: str | tzinfo | None = None) -> None:
        super().__init__(cron, "interval", timezone)


class DeltaDataIntervalTimetable(Timetable):
    def __init__(self, delta: timedelta) -> None:
        super().__init__(delta, "interval")


class CronTriggerTimetable(Timetable):
    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo | None = None,
        interval: timedelta | None = None,
        run_immediately: bool = True,
    ) -> None:
        _refuse_interval(self, interval)
        advice = "Leave out start_date, so that the schedule starts when the Dag is applied"
        refuse(type(self).__name__, {"run_immediately=False": (run_immediately is not True, advice)})
        super().__init__(cron, "instant", timezone)


class DeltaTriggerTimetable(Timetable):
    def __init__(self, delta: timedelta, *, interval: timedelta | None = None) -> None:
        _refuse_interval(self, interval)
        super().__init__(delta, "instant")


def _refuse_interval(timetable: Timetable, interval: timedelta | None) -> None:
    advice = 'Use window="interval" on the DAG, or subtract from data_interval_end in the task'
    refuse(type(timetable).__name__, {"interval": (interval, advice)})
