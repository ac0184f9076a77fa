"""The figures of all turns, and their table."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from benchmarks.with_dagwright import Dagwright


class Results:
    def __init__(self) -> None:
        self.samples: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(dict))
        """By row, then by figure, then by contestant."""

    def add(self, row: str, contestant: str, figures: dict[str, list[float]]) -> None:
        for figure, values in figures.items():
            if values:
                self.samples[row][figure].setdefault(contestant, []).extend(values)

    def table(self) -> Iterator[str]:
        """Markdown: medians with their range, then each other contestant's median over Dagwright's."""
        named = (name for figures in self.samples.values() for found in figures.values() for name in found)
        contestants = list(dict.fromkeys(named))
        others = [name for name in contestants if name != Dagwright.name]
        yield _line("Work", "Figure", *contestants, *(f"{name} / {Dagwright.name}" for name in others))
        yield "|---" * (2 + len(contestants) + len(others)) + "|"
        for row, figures in self.samples.items():
            for figure, found in figures.items():
                cells = (_spread(found.get(name)) for name in contestants)
                ratios = (_ratio(found.get(name), found.get(Dagwright.name)) for name in others)
                yield _line(row, figure, *cells, *ratios)


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _spread(values: list[float] | None) -> str:
    if not values:
        return ""
    extremes = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    return _number(median(values)) + extremes


def _ratio(theirs: list[float] | None, ours: list[float] | None) -> str:
    return _number(median(theirs) / median(ours)) if theirs and ours and median(ours) else ""
