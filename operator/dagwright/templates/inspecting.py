"""What can be told from a template's text alone. Nothing is compiled, since Jinja then evaluates constants."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from jinja2 import TemplateSyntaxError, nodes

from dagwright.templates.cost import weight
from dagwright.templates.modes import Mode
from dagwright.templates.quoting import shell_places, skeleton
from dagwright.templates.syntax import ENVIRONMENT, Code, outputs, parse

# A name and the constant keys after it, such as ["params", "limit"].
Reference = list[str]

_IMPLICIT = {"loop", "caller", "varargs", "kwargs", "self", *ENVIRONMENT.globals}
_LOADS = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)


@dataclass(frozen=True)
class Inspection:
    """Plain JSON, so that a worker can make it."""

    error: str | None = None
    weight: int | None = None
    """See `cost.weight`."""
    required: list[Reference] = field(default_factory=list)
    """What it uses without a default, or a test that it exists."""
    printed: list[Reference] = field(default_factory=list)
    """What may end up in its result, but for what is marked safe."""
    programs: list[Reference] = field(default_factory=list)
    """What of that may name an image or a program."""
    unknown_filters: list[str] = field(default_factory=list)
    unknown_tests: list[str] = field(default_factory=list)


@lru_cache(maxsize=1024)
def inspect(source: str, mode: Mode) -> Inspection:
    try:
        return _inspect(parse(source, mode), mode)
    except TemplateSyntaxError as error:
        return Inspection(describe_syntax_error(error, source))
    except (RecursionError, ValueError):
        return Inspection("the template is nested too deeply, or has a number that is too long")


def describe_syntax_error(error: TemplateSyntaxError, source: str) -> str:
    line = f" on its line {error.lineno}" if "\n" in source.rstrip() else ""
    hint = "To keep braces as they are, put them between {% raw %} and {% endraw %}"
    return f"the template has an error{line}: {str(error.message).rstrip('.')}. {hint}"


def _inspect(tree: nodes.Template, mode: Mode) -> Inspection:
    every_node = list(tree.find_all(nodes.Node))
    if any(isinstance(node, _LOADS) for node in every_node):
        return Inspection("a template cannot load another. Put shared text in `files`, and read it from $DAG_FILES")
    local = {node.name for node in every_node if isinstance(node, nodes.Macro)}
    local |= {node.name for node in every_node if isinstance(node, nodes.Name) and node.ctx != "load"}
    guarded = {tuple(reference) for node in every_node if (reference := _guarded_by(node))}
    used = list(_references(tree))
    required = [
        reference
        for reference in used
        if reference[0] not in local
        and reference[0] not in _IMPLICIT
        and not any(tuple(reference[:length]) in guarded for length in (1, 2))
    ]
    parts = [part for output in outputs(tree) for part in output.nodes]
    printed = [_printed(part, local, used) for part in parts if not isinstance(part, nodes.TemplateData)]
    is_program = [mode is Mode.PROGRAM] * len(printed)
    if mode.is_shell and printed:
        code = skeleton(
            [Code(part.data.replace("\0", "")) if isinstance(part, nodes.TemplateData) else "" for part in parts]
        )
        is_program = [place.is_program for place in shell_places(code, mode) or ()]
    return Inspection(
        weight=weight(every_node),
        required=required,
        printed=[reference for references in printed for reference in references],
        programs=[
            each for references, chosen in zip(printed, is_program, strict=False) if chosen for each in references
        ],
        unknown_filters=[
            n.name for n in every_node if isinstance(n, nodes.Filter) and n.name not in ENVIRONMENT.filters
        ],
        unknown_tests=[n.name for n in every_node if isinstance(n, nodes.Test) and n.name not in ENVIRONMENT.tests],
    )


def _reference(node: nodes.Node | None) -> Reference | None:
    match node:
        case nodes.Name(ctx="load"):
            return [node.name]
        case nodes.Getitem(arg=nodes.Const(value=str(key))) if parent := _reference(node.node):
            return [*parent, key]
        # A method of a dict is no key of it.
        case nodes.Getattr(node=nodes.Name(name=name)) if name not in ("params", "item"):
            return [name, node.attr]
    return None


def _references(node: nodes.Node) -> Iterator[Reference]:
    if reference := _reference(node):
        yield reference
    else:
        for child in node.iter_child_nodes():
            yield from _references(child)


def _guarded_by(node: nodes.Node) -> Reference | None:
    match node:
        case nodes.Filter(name="default" | "d") | nodes.Test(name="defined" | "undefined"):
            return _reference(node.node)
        case nodes.Compare(expr=nodes.Const(value=str(key)), ops=[nodes.Operand(op="in" | "notin", expr=holder)]):
            return _member(holder, key)
    return _got(node)


def _got(node: nodes.Node) -> Reference | None:
    """What `params.get('name')` refers to."""
    match node:
        case nodes.Call(node=nodes.Getattr(attr="get", node=holder), args=[nodes.Const(value=str(key)), *_]):
            return _member(holder, key)
    return None


def _member(holder: nodes.Node, key: str) -> Reference | None:
    parent = _reference(holder)
    return [*parent, key] if parent else None


def _printed(node: nodes.Node, local: set[str], used: list[Reference]) -> list[Reference]:
    """A value that only picks one of the author's own texts is not printed. A local name may hold anything."""
    if reference := _reference(node):
        return used if reference[0] in local else [reference]
    children = list(node.iter_child_nodes())
    match node:
        case nodes.Filter(name="safe"):
            children = []
        case nodes.CondExpr():
            children.remove(node.test)
        case nodes.Getitem(node=nodes.Dict() | nodes.List()):
            children = [node.node]
        case nodes.Call() if (reference := _got(node)) and reference[0] not in local:
            return [reference, *(each for child in children[1:] for each in _printed(child, local, used))]
    return [each for child in children for each in _printed(child, local, used)]
