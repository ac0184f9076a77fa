"""Tells the templates that are sure to be cheap, and may run in the operator's own process, from all others.

A cheap template has no loop, and none of its steps gives or costs more than a small multiple of its inputs. So its work
is bounded by its number of nodes times the size of its inputs. When in doubt, leave a thing out of these lists: it
then merely runs in a worker.
"""

from itertools import islice

from jinja2 import TemplateSyntaxError, nodes

from dagwright.sdk.context_names import DATE_FORMATS
from dagwright.templates.syntax import ENVIRONMENT

_LONGEST_SOURCE = 4096
_MOST_TOKENS = 600
_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.If, nodes.CondExpr, nodes.Name, nodes.Const, nodes.Keyword, nodes.Pair),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not),
    *(nodes.Neg, nodes.Add, nodes.Sub, nodes.Concat),
)
_FILTERS = {*DATE_FORMATS, "default", "d", "safe", "string", "int", "float", "lower", "upper", "length"}
_FILTERS |= {"first", "last"}
# Not `even` or `divisibleby`: on text, % formats, to any width.
_TESTS = {"defined", "undefined", "none", "string", "number", "mapping", "true", "false"}
_METHODS = {"xcom_pull", "get", "get_task_instance", "ds_add", "timedelta", "isoformat", "date", "timestamp"}
_METHODS |= {"add", "subtract", "start_of", "end_of", "in_timezone", "in_tz", "to_date_string"}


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
