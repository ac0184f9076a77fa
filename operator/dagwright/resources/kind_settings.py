"""How the settings of a kind of task tell the rest of Dagwright what to render, check and provide for it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from dagwright.resources.base import Model
from dagwright.resources.modes import Mode
from dagwright.resources.problems import FieldPath, Problem
from dagwright.sdk.template_text import is_template

if TYPE_CHECKING:
    from dagwright.resources.task import Task


@dataclass(frozen=True)
class Privilege:
    """Something that whoever may only start a run must not choose. A param may, if its schema restricts it."""

    what: str
    """Completes the sentence "The param chooses ..."."""
    by_run_name: bool = False
    by_xcom: bool = True


@dataclass(frozen=True)
class Template:
    """As `Annotated` metadata, says that a field's texts are templates, at any depth. Keys never are."""

    mode: Mode = Mode.TEXT
    privilege: Privilege | None = None
    """What the result chooses."""
    names: tuple[str, ...] = ()
    """Further names that the template may use. With any, it is left as it is when the try starts, and the kind has it
    rendered by `Inputs.evaluate_late` once it has their values."""
    parse: Callable[[str], object] | None = None
    """Raises ValueError for a value that cannot be used. It gets a literal at once, and a template's result later."""


class Verbatim:
    """As `Annotated` metadata, lets a field keep its braces. One with neither mark refuses them."""


CONNECTION = Template(Mode.PROGRAM, Privilege("which Secret the task gets"))


class KindSettings(Model):
    """The model of a task's field that names its kind. Paths are relative to that field, as a manifest spells them."""

    accepts_sensor: ClassVar[bool] = False
    """For a kind that has no pod: whether `sensor` means something to it."""
    members_of_names: ClassVar[Mapping[str, Collection[str]]] = {}
    """For those of its `Template.names` whose members are known before a run."""

    def templated(self) -> Iterator[tuple[FieldPath, Any, Template]]:
        """The fields that may hold templates, with their values."""
        return ((path, value, mark) for path, value, mark in _marked(self, ()) if isinstance(mark, Template))

    def fixed(self) -> Iterator[tuple[FieldPath, Any]]:
        """The fields that may not."""
        return ((path, value) for path, value, mark in _marked(self, ()) if mark is None)

    def template_at(self, path: FieldPath, declared: Template) -> Template:
        """For a kind in which the use of a text depends on where it stands within a field."""
        return declared

    def connections(self) -> list[str]:
        return [name for _, name, template in self.templated() if template is CONNECTION]

    def holders_of_pods(self) -> list[dict[str, Any]]:
        """Data from which something else may make pods. The operator's policy for pods applies to it."""
        return []

    def misuses(self, task: "Task") -> Iterator[Problem]:
        """What does not fit the task's other fields."""
        yield from ()

    def problems(self, is_rendered: bool) -> Iterator[Problem]:
        """Called when the Dag is applied, where templates must pass, and again if any have been rendered."""
        for path, value, template in self.templated():
            if template.parse and (is_rendered or not is_template(value)):
                try:
                    template.parse(str(value))
                except ValueError as error:
                    yield Problem(path, str(error)[-300:])

    def unsafe_values(self, rendered: Collection[FieldPath]) -> Iterator[Problem]:
        """Which of the values at these paths, which templates have given, would change what the task may reach."""
        for path, name, template in self.templated():
            # A schema's `pattern` lets a list through, and the name of a Secret would be made of its text.
            if template is CONNECTION and path in rendered and not re.fullmatch(r"[\w.-]+", name):
                yield Problem(path, f"{name[:100]!r} may have only letters, digits, _, . and -")

    def for_runner(self, task: "Task") -> dict[str, Any]:
        """As JSON data for the claim. Not `model_dump`, which would copy arguments that may be large."""
        return dict(self)

    @property
    def polls_itself(self) -> bool:
        """Whether, as a sensor, its runner raises NotReady until it is satisfied, so that any value is its result."""
        return False

    def is_ready(self, value: object) -> bool:
        """Whether this return value of its runner satisfies a sensor."""
        return self.polls_itself or bool(value)


def _marked(model: Model, path: FieldPath) -> Iterator[tuple[FieldPath, Any, Template | Verbatim | None]]:
    for attribute, name, mark in _marks(type(model)):
        if isinstance(value := getattr(model, attribute), Model):
            yield from _marked(value, (*path, name))
        elif value is not None:
            yield (*path, name), value, mark


@cache
def _marks(model: type[Model]) -> list[tuple[str, str, Template | Verbatim | None]]:
    return [
        (name, field.alias or name, next((m for m in field.metadata if isinstance(m, Template | Verbatim)), None))
        for name, field in model.model_fields.items()
    ]
