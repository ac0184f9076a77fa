"""What differs between two versions of a Dag, part by part, so that the work follows the size of the change."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import accumulate, islice, takewhile
from typing import Any, Literal

from dagwright.manifests.writing import dump
from dagwright.ui.specs import Spec, files_of, settings_of

PARTS_OF_A_PAGE = 20
_CONTEXT = 3
_MOST_LINES = 500
# Matching can take cubic time. Past this many comparisons in one part, the rest of it is shown as replaced.
_MOST_COMPARISONS = 100_000

Line = tuple[Literal["+", "-", " ", "…"], str]


@dataclass(frozen=True)
class Change:
    part: str
    how: Literal["added", "removed", "changed"]
    lines: list[Line]
    is_cut: bool


def changes(old: Spec, new: Spec, offset: int) -> tuple[list[Change], int]:
    """One page of the parts that differ, and how many there are."""
    before, after = _parts(old), _parts(new)
    # By their text, since True equals 1.
    differing = [part for part in after | before if repr(before.get(part)) != repr(after.get(part))]
    page = differing[offset : offset + PARTS_OF_A_PAGE]
    return [_change(part, before.get(part), after.get(part)) for part in page], len(differing)


def _parts(spec: Spec) -> dict[str, Any]:
    return {
        **{f"File {name}": text for name, text in files_of(spec).items()},
        "Settings": settings_of(spec),
        **{f"Task {task['name']}": task for task in spec["tasks"]},
    }


def _change(part: str, old: Any, new: Any) -> Change:
    lines = list(islice(_diff(_lines(old), _lines(new)), _MOST_LINES + 1))
    how: Literal["added", "removed", "changed"] = "added" if old is None else "removed" if new is None else "changed"
    return Change(part, how, lines[:_MOST_LINES], len(lines) > _MOST_LINES)


def _lines(value: Any) -> list[str]:
    return [] if value is None else (value if isinstance(value, str) else dump([value])).splitlines()


def _diff(old: list[str], new: list[str]) -> Iterator[Line]:
    start = max(0, _common(old, new) - _CONTEXT)
    end = max(0, _common(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    for group in _BoundedMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        if first := start + group[0][3]:
            yield "…", f"line {first + 1}"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from ((" " if kind == "equal" else "-", line) for line in old[old_start:old_end])
            yield from (("+", line) for line in new[new_start:new_end] if kind != "equal")


class _BoundedMatcher(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        places: dict[str, list[int]] = vars(self)["b2j"]  # It lacks the commonest lines, which are never compared.
        self._costs, self._left = [0, *accumulate(1 + len(places.get(line, ())) for line in old)], _MOST_COMPARISONS

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if (cost := self._costs[-1 if ahi is None else ahi] - self._costs[alo]) > self._left:
            return Match(alo, blo, 0)
        self._left -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def _common(first: list[str], second: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))
