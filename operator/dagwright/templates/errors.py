"""The errors of a template that do not depend on a task: its syntax, and names that are not among a fixed few."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from dagwright.resources.problems import suggestion
from dagwright.templates.inspecting import Inspection
from dagwright.templates.syntax import ENVIRONMENT

# Each name with its members. None stands for any.
Names = Mapping[str, Collection[str] | None]

MOST_PER_TEMPLATE = 10


def hint_among(name: str, known: Iterable[str]) -> str:
    # Comparing texts is slow, and a Dag may have any number of params, of any length.
    return suggestion(name[:60], (each for each in islice(known, 100) if len(each) <= 60))


def errors_of_syntax(inspection: Inspection) -> Iterator[str]:
    if inspection.error:
        yield inspection.error
    for name in inspection.unknown_filters[:MOST_PER_TEMPLATE]:
        yield f'no filter "{name}".{hint_among(name, ENVIRONMENT.filters)}'
    for name in inspection.unknown_tests[:MOST_PER_TEMPLATE]:
        yield f'no test "{name}".{hint_among(name, ENVIRONMENT.tests)}'


def errors_among(inspection: Inspection, names: Names, where: str, advice: str) -> Iterator[str]:
    """For a template that has only these names. `advice` follows an unknown one that resembles none of them."""
    yield from errors_of_syntax(inspection)
    for name, *keys in inspection.required:
        if name not in names:
            yield f'no name "{name}" in {where}.{hint_among(name, names) or f" {advice}."}'
        elif keys and (members := names[name]) is not None and keys[0] not in members:
            hint = hint_among(keys[0], members) or f" It has {', '.join(members)}."
            yield f'{name} has no "{keys[0]}".{hint}'
