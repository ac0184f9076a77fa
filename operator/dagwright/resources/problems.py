"""What is wrong with a resource, and in which field."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import ValidationError

FieldPath = tuple[str | int, ...]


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
    """A sentence to add after an unknown name, or nothing."""
    close = get_close_matches(name, list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
