"""Airflow 2's spelling of a schedule on both times and assets."""

from __future__ import annotations

from typing import Any

from dagwright.sdk.timetables import AssetOrTimeSchedule


class DatasetOrTimeSchedule(AssetOrTimeSchedule):
    def __init__(self, *, timetable: Any, datasets: Any) -> None:
        super().__init__(timetable=timetable, assets=datasets)
