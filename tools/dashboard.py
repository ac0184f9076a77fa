"""The chart's Grafana dashboard."""

from typing import Any

_JOB = 'job=~"$job"'
_DAGS = f'{_JOB}, namespace=~"$namespace"'
_SOURCE = {"type": "prometheus", "uid": "${source}"}


def _quantiles(metric: str) -> dict[str, str]:
    buckets = f"sum by (le) (rate(dagwright_{metric}_bucket{{{_JOB}}}[$__rate_interval]))"
    return {"median": f"histogram_quantile(0.5, {buckets})", "99th percentile": f"histogram_quantile(0.99, {buckets})"}


def _per_minute(metric: str, label: str, where: str = _DAGS) -> dict[str, str]:
    return {f"{{{{{label}}}}}": f"60 * sum by ({label}) (rate(dagwright_{metric}{{{where}}}[$__rate_interval]))"}


_NUMBERS = {
    "Running runs": f'sum(dagwright_runs{{{_DAGS}, phase="Running"}})',
    "Pending runs": f'sum(dagwright_runs{{{_DAGS}, phase="Pending"}})',
    "Late runs": f"sum(dagwright_late_runs{{{_DAGS}}})",
    "Dags whose last run failed": f"sum(dagwright_dag_last_run_failed{{{_DAGS}}})",
    "Stalled Dags": f"sum(dagwright_dag_stalled{{{_DAGS}}})",
    "Dags that missed a run": f"sum(dagwright_dag_schedule_missed{{{_DAGS}}})",
}
# Title, unit, and the query of each line by its legend.
_CHARTS: list[tuple[str, str, dict[str, str]]] = [
    ("Runs finished a minute", "short", _per_minute("runs_finished_total", "phase")),
    ("Attempts finished a minute", "short", _per_minute("attempts_finished_total", "outcome")),
    ("Unsettled tasks", "short", {"{{state}}": f"sum by (state) (dagwright_tasks{{{_DAGS}}})"}),
    ("Queue time", "s", _quantiles("queue_seconds")),
    ("Hand-off time", "s", _quantiles("dispatch_seconds")),
    ("Schedule lag", "s", _quantiles("schedule_lag_seconds")),
    (
        "Stalled Dags and missed runs",
        "short",
        {
            f"{{{{namespace}}}}/{{{{dag}}}} {word}: {{{{reason}}}}": f"dagwright_dag_{metric}{{{_DAGS}}} > 0"
            for word, metric in (("stalled", "stalled"), ("missed", "schedule_missed"))
        },
    ),
    (
        "Pools",
        "short",
        {f"{{{{pool}}}} {each}": f"dagwright_pool_{each}{{{_DAGS}}}" for each in ("slots", "used", "queued")},
    ),
    ("Kubernetes API errors a minute", "short", _per_minute("api_errors_total", "code", _JOB)),
    ("Storage", "bytes", {each: f"max(dagwright_{each}_bytes{{{_JOB}}})" for each in ("database", "volume")}),
]


def _panel(kind: str, title: str, unit: str, queries: dict[str, str], place: tuple[int, ...]) -> dict[str, Any]:
    return {
        "type": kind,
        "title": title,
        "datasource": _SOURCE,
        "gridPos": dict(zip("xywh", place, strict=True)),
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
        "targets": [
            {"refId": chr(ord("A") + index), "expr": query, "legendFormat": legend}
            for index, (legend, query) in enumerate(queries.items())
        ],
    }


def _choice(label: str, metric: str) -> dict[str, Any]:
    query = {"query": f"label_values({metric}, {label})", "datasource": _SOURCE, "refresh": 2}
    return {"name": label, "type": "query", "multi": True, "includeAll": True, "allValue": ".*", **query}


def dashboard() -> dict[str, Any]:
    width = 24 // len(_NUMBERS)
    panels = [
        _panel("stat", title, "short", {"": f"{query} or vector(0)"}, (width * index, 0, width, 4))
        for index, (title, query) in enumerate(_NUMBERS.items())
    ]
    panels += [
        _panel("timeseries", *chart, (8 * (index % 3), 4 + 8 * (index // 3), 8, 8))
        for index, chart in enumerate(_CHARTS)
    ]
    source = {"name": "source", "type": "datasource", "query": "prometheus"}
    choices = [source, _choice("job", "dagwright_leading"), _choice("namespace", "dagwright_dag_last_run_failed")]
    return {
        "uid": "dagwright",
        "title": "Dagwright",
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": choices},
        "panels": [panel | {"id": number} for number, panel in enumerate(panels, start=1)],
    }
