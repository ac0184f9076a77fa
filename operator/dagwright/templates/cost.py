"""What a template's syntax proves about it: that it is cheap, and that it changes none of its inputs.

A cheap template may run in the operator's own process. It has no loop, and none of its steps gives or costs more than a
small multiple of its inputs, so its work is bounded by its number of nodes times the size of its inputs. A read-only
template may share its parsed inputs with other instances. Every cheap template is read-only on plain JSON.

When in doubt, leave a thing out of these lists. The template then runs in a worker, on its own copy of its inputs.
"""

from itertools import islice

from jinja2 import TemplateSyntaxError, nodes

from dagwright.resources.modes import Mode
from dagwright.sdk.context_names import DATE_FORMATS
from dagwright.templates.syntax import ENVIRONMENT, parse

_LONGEST_SOURCE = 4096
_MOST_TOKENS = 600
_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.CondExpr, nodes.Name, nodes.Const, nodes.Keyword, nodes.Pair),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not),
    *(nodes.Neg, nodes.Add, nodes.Sub, nodes.Concat),
)
_FILTERS = {*DATE_FORMATS, "default", "d", "safe", "string", "int", "float", "lower", "upper", "length"}
_FILTERS |= {"first", "last", "words", "spread"}
# Not `even` or `divisibleby`: on text, % formats, to any width.
_TESTS = {"defined", "undefined", "none", "string", "number", "mapping", "true", "false"}
_METHODS = {"xcom_pull", "get", "get_task_instance", "ds_add", "timedelta", "isoformat", "date", "timestamp"}
_METHODS |= {"add", "subtract", "start_of", "end_of", "in_timezone", "in_tz", "to_date_string"}

_READING_METHODS = _METHODS | {"strftime", "format", "ds_format", "datetime", "keys", "values", "items", "index"}
_READING_METHODS |= {"count", "join", "split", "rsplit", "splitlines", "strip", "lstrip", "rstrip", "replace", "zfill"}
_READING_METHODS |= {"lower", "upper", "startswith", "endswith", "removeprefix", "removesuffix"}


def is_quick_to_parse(source: str) -> bool:
    if len(source) <= _MOST_TOKENS:
        return True
    try:
        return len(source) <= _LONGEST_SOURCE and not any(islice(ENVIRONMENT.lex(source), _MOST_TOKENS, None))
    except TemplateSyntaxError:
        return False


def weight(every_node: list[nodes.Node]) -> int | None:
    """The number of nodes, or None if the template may be costly."""
    # Each round of escaping can double a text.
    escapes = sum(isinstance(node, nodes.Filter) and node.name == "tojson" for node in every_node)
    return len(every_node) + 1 if escapes <= 1 and all(map(_is_cheap, every_node)) else None


def is_read_only(source: str, mode: Mode) -> bool:
    try:
        return all(map(_only_reads, parse(source, mode).find_all(nodes.Node)))
    except (TemplateSyntaxError, RecursionError, ValueError):
        return False


def _only_reads(node: nodes.Node) -> bool:
    match node:
        case nodes.Call(node=nodes.Getattr(attr="add")):  # A date's takes keywords, and a set's does not.
            return not node.args and not node.dyn_args
        case nodes.Call(node=nodes.Getattr() as method):
            return method.attr in _READING_METHODS
        case nodes.Call(node=nodes.Name(name="range")):
            return True
        case nodes.Call() | nodes.NSRef() | nodes.Macro():
            return False
        # These two could give a method that changes its object the name of one that does not.
        case nodes.Name(name="range"):
            return node.ctx == "load"
        case nodes.Pair():
            return isinstance(node.key, nodes.Const) and node.key.value not in _READING_METHODS
        # `indent` applies += to its input, and `map` applies the filter that it is given by name.
        case nodes.Filter(name="map"):
            names = [name.value if isinstance(name, nodes.Const) else "indent" for name in node.args[:1]]
            return not node.dyn_args and not {"indent", "map"} & set(names)
        case nodes.Filter():
            return node.name != "indent"
    return True


def _is_cheap(node: nodes.Node) -> bool:
    match node:
        case nodes.Filter(name="tojson" | "trim"):
            return len(list(node.iter_child_nodes())) == 1
        case nodes.Filter():
            return node.name in _FILTERS
        case nodes.Test():
            return node.name in _TESTS
        case nodes.Call(node=nodes.Getattr(attr="strftime")):
            return all(isinstance(child, nodes.Const) and len(str(child.value)) < 100 for child in _arguments(node))
        case nodes.Call(node=nodes.Getattr() as method):
            return method.attr in _METHODS
        case nodes.List() | nodes.Tuple() | nodes.Dict():
            # Printing a list escapes what is in it, so lists of printed lists grow exponentially.
            return all(isinstance(child, nodes.Literal | nodes.Pair) for child in node.find_all(nodes.Node))
    return isinstance(node, _NODES)


def _arguments(call: nodes.Call) -> list[nodes.Node]:
    return list(call.iter_child_nodes(exclude=("node",)))
