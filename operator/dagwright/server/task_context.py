"""A try's facts under Airflow's names, as `GET /context` and the Python runtime get them."""

import dataclasses
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from dagwright.core.context import Facts
from dagwright.runtime.macros import DATE_FORMATS


def describe(facts: Facts) -> dict[str, Any]:
    """Times have the offset of the Dag's zone, so they are right in an image that does not know that zone."""
    zone = ZoneInfo(facts.time_zone)

    def local(text: str | None) -> str | None:
        return text and datetime.fromisoformat(text).astimezone(zone).isoformat()

    names = {field.name: getattr(facts, field.name) for field in dataclasses.fields(facts)}
    logical = datetime.fromisoformat(facts.logical_date).astimezone(zone)
    previous = names.pop("previous_success") or {}
    texts = {name: write(logical) for name, write in DATE_FORMATS.items()}
    renamed = {
        "data_interval_start": local(names.pop("interval_start")),
        "data_interval_end": local(names.pop("interval_end")),
        "triggering_asset_events": names.pop("asset_events"),
    }
    return {
        **names,
        **renamed,
        **texts,
        "logical_date": logical.isoformat(),
        "run_after": local(facts.run_after),
        "started_at": local(facts.started_at),
        "task_instance_key_str": f"{facts.dag_id}__{facts.task_id}__{texts['ds_nodash']}",
        "prev_data_interval_start_success": local(previous.get("interval_start")),
        "prev_data_interval_end_success": local(previous.get("interval_end")),
        "prev_start_date_success": local(previous.get("started_at")),
        "prev_end_date_success": local(previous.get("finished_at")),
    }
