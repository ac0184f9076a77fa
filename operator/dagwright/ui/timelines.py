"""Splits each instance's time into running, when a pod or process was at work, and waiting, which is all the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from dagwright.api.tasks import InstanceRow, TimelineRow
from dagwright.resources.status import SETTLED, State

_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
_MOST_TICKS = 7


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    outcome: str | None
    """The outcome of the attempt that ran, or `running`. None for a span of waiting."""


@dataclass(frozen=True)
class Lane:
    instance: InstanceRow
    spans: list[Span]

    @property
    def waited(self) -> float:
        return sum(span.end - span.start for span in self.spans if span.outcome is None)

    @property
    def ran(self) -> float:
        return sum(span.end - span.start for span in self.spans if span.outcome is not None)


@dataclass(frozen=True)
class Chart:
    lanes: list[Lane]
    start: float
    seconds: float
    ticks: list[float]
    """Seconds from the start."""

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / self.seconds:.3f}%"


def chart(rows: Sequence[TimelineRow], now: float) -> Chart:
    lanes = [Lane(row.instance, _spans(row, now)) for row in rows]
    spans = [span for lane in lanes for span in lane.spans]
    start = min((span.start for span in spans), default=now)
    seconds = max(max((span.end for span in spans), default=now) - start, _TICK_SECONDS[0])
    whole_days = _TICK_SECONDS[-1] * (seconds // (_TICK_SECONDS[-1] * _MOST_TICKS) + 1)
    step = next((step for step in _TICK_SECONDS if seconds / step < _MOST_TICKS), whole_days)
    return Chart(lanes, start, seconds, [index * step for index in range(int(seconds / step) + 1)])


def _spans(row: TimelineRow, now: float) -> list[Span]:
    instance = row.instance
    end = instance.finished_at if instance.state in SETTLED else now
    # Attempts from before a clear lie before `queued_at`, and nobody waited between the two.
    waiting_since = instance.queued_at
    spans = []
    for attempt in row.attempts:
        if attempt.started_at is None:
            continue
        if waiting_since is not None and attempt.started_at > waiting_since:
            spans.append(Span(waiting_since, attempt.started_at, None))
        exited = max(attempt.exited_at or end or now, attempt.started_at)
        spans.append(Span(attempt.started_at, exited, attempt.outcome or State.RUNNING))
        if waiting_since is not None:
            waiting_since = max(waiting_since, exited)
    ended_by_running = bool(spans) and instance.state in (State.SUCCESS, State.RUNNING)
    if waiting_since is not None and end is not None and end > waiting_since and not ended_by_running:
        spans.append(Span(waiting_since, end, None))
    return spans
