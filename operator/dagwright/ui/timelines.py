"""Splits each instance's time into running, when a pod or process was at work, and waiting, which is all the rest."""

from dataclasses import dataclass

from dagwright.api.tasks import Timeline, TimelineRow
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
    row: TimelineRow
    spans: list[Span]


@dataclass(frozen=True)
class Chart:
    lanes: list[Lane]
    start: float
    seconds: float
    ticks: list[float]
    """Seconds from the start."""

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / self.seconds:.3f}%"


def chart(page: Timeline, now: float) -> Chart:
    """The scale is that of the whole run, so that its pages can be compared. Attempts from before it are left out."""
    start = now if page.start is None else page.start
    seconds = max((page.end or now) - start, _TICK_SECONDS[0])
    lanes = [Lane(row, _within(_spans(row, now), start, start + seconds)) for row in page.rows]
    whole_days = _TICK_SECONDS[-1] * (seconds // (_TICK_SECONDS[-1] * _MOST_TICKS) + 1)
    step = next((step for step in _TICK_SECONDS if seconds / step < _MOST_TICKS), whole_days)
    return Chart(lanes, start, seconds, [index * step for index in range(int(seconds / step) + 1)])


def _within(spans: list[Span], start: float, end: float) -> list[Span]:
    shown = (span for span in spans if span.end >= start and span.start <= end)
    return [Span(max(span.start, start), min(span.end, end), span.outcome) for span in shown]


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
        exited = attempt.started_at + max(attempt.took or 0, 0)
        spans.append(Span(attempt.started_at, exited, attempt.outcome or State.RUNNING))
        if waiting_since is not None:
            waiting_since = max(waiting_since, exited)
    ended_by_running = bool(spans) and instance.state in (State.SUCCESS, State.RUNNING)
    if waiting_since is not None and end is not None and end > waiting_since and not ended_by_running:
        spans.append(Span(waiting_since, end, None))
    return spans
