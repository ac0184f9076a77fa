"""What is wrong with a resource, and in which field."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import ValidationError

FieldPath = tuple[str | int, ...]

# Comparing two names is slow, and far slower for long ones.
_MOST_COMPARED = 60
_LONGEST_COMPARED = 80


@dataclass(frozen=True)
class Problem:
    path: FieldPath
    """From the resource's root, such as `("spec", "tasks", 2, "dependsOn")`."""
    message: str

    def under(self, *parents: str | int) -> "Problem":
        return Problem((*parents, *self.path), self.message)

    def __str__(self) -> str:
        steps = self.path[1:] if self.path[:1] == ("spec",) and len(self.path) > 1 else self.path
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        return f"{field}: {self.message}" if field else self.message


class InvalidError(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("; ".join(map(str, self.problems)))


def problems_of(error: ValidationError) -> list[Problem]:
    return [Problem(found["loc"], found["msg"].removeprefix("Value error, ")) for found in error.errors()]


def suggestion(name: str, known: Iterable[str]) -> str:
    """A "Did you mean" sentence to append to an error about an unknown name, or "" if no known name is close."""
    names = [each for each in known if len(each) <= _LONGEST_COMPARED] if len(name) <= _LONGEST_COMPARED else []
    if len(names) > _MOST_COMPARED:
        # A typo usually leaves the start or the end of a name intact, so compare only with names that sort nearby.
        same_end = _neighbours(name[::-1], [each[::-1] for each in names])
        names = _neighbours(name, names) + [each[::-1] for each in same_end]
    close = get_close_matches(name, names, n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def _neighbours(name: str, names: list[str]) -> list[str]:
    ordered, reach = sorted(names), _MOST_COMPARED // 4
    at = bisect(ordered, name)
    return ordered[max(at - reach, 0) : at + reach]
