"""Schedules that say for themselves whether a run covers an interval or stands for an instant."""

from __future__ import annotations

from collections.abc import Collection
from datetime import timedelta, tzinfo
from typing import Any

from dagwright.sdk.assets import Asset, AssetAll, AssetCondition
from dagwright.sdk.declaring import DeclarationError, as_list, refuse


class Timetable:
    assets: AssetCondition | None = None
    """Their updates start runs as well."""

    def __init__(
        self, when: str | list[str] | timedelta, window: str | None, timezone: str | tzinfo | None = None
    ) -> None:
        """Without a `window`, the DAG's counts."""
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


class MultipleCronTriggerTimetable(CronTriggerTimetable):
    """Fires whenever one of the lines does, and once at a time that several share."""

    def __init__(self, *crons: str, **options: Any) -> None:
        if not crons:
            raise DeclarationError("MultipleCronTriggerTimetable needs at least one cron line")
        super().__init__(crons[0], **options)
        self.when = list(crons)


class DeltaTriggerTimetable(Timetable):
    def __init__(self, delta: timedelta, *, interval: timedelta | None = None) -> None:
        _refuse_interval(self, interval)
        super().__init__(delta, "instant")


class AssetOrTimeSchedule(Timetable):
    """Runs at the times of `timetable`, which may also be cron lines or a timedelta, and on updates of `assets`."""

    def __init__(
        self,
        *,
        timetable: Timetable | str | list[str] | timedelta,
        assets: Asset | AssetCondition | Collection[Asset | AssetCondition],
        batch_asset_events: bool = True,
    ) -> None:
        advice = "A run takes all the updates that wait. Loop over triggering_asset_events"
        refuse(type(self).__name__, {"batch_asset_events=False": (not batch_asset_events, advice)})
        times = timetable if isinstance(timetable, Timetable) else Timetable(timetable, None)
        if times.assets:
            raise DeclarationError("timetable= cannot have assets of its own. Combine them in assets= with & and |")
        super().__init__(times.when, times.window, times.timezone)
        self.assets = AssetAll(*as_list(assets))


def _refuse_interval(timetable: Timetable, interval: timedelta | None) -> None:
    advice = 'Use window="interval" on the DAG, or subtract from data_interval_end in the task'
    refuse(type(timetable).__name__, {"interval": (interval, advice)})
