"""Places a graph's nodes, edges and open groups, from left to right. Graphviz does it, and sees no user's text."""

from dataclasses import dataclass
from functools import lru_cache

from pygraphviz import AGraph  # type: ignore[import-untyped]

from dagwright.ui.folding import Node

_HEIGHT = 48
_LETTER = 7.9
_LONGEST_LABEL = 28
_MARGIN = 12
_POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Box:
    label: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Layout:
    width: float
    height: float
    nodes: dict[Node, Box]
    groups: dict[str, Box]
    edges: dict[tuple[Node, Node], str]
    """As SVG paths."""


@lru_cache(maxsize=32)
def lay_out(nodes: tuple[Node, ...], edges: tuple[tuple[Node, Node], ...]) -> Layout:
    # The limits on iterations bound the time that a tangled graph takes.
    graph = AGraph(directed=True, rankdir="LR", nodesep=0.25, ranksep=0.5, nslimit=4, nslimit1=4, mclimit=0.5)
    # Any label would load Fontconfig, whose bundled release complains of newer systems' settings.
    graph.node_attr.update(shape="box", label="", fixedsize="true", height=_HEIGHT / _POINTS_PER_INCH)
    graph.edge_attr.update(arrowhead="none", tailport="e", headport="w")
    number = {node: index for index, node in enumerate(nodes)}
    clusters: dict[str, AGraph] = {}
    for node in nodes:
        parent = graph
        for group in node.inside:
            if group not in clusters:
                clusters[group] = parent.add_subgraph(name=f"cluster{len(clusters)}", margin=26)
            parent = clusters[group]
        parent.add_node(number[node], width=_width(node) / _POINTS_PER_INCH)
    graph.add_edges_from((number[first], number[second]) for first, second in edges)
    graph.layout("dot")

    left, bottom, right, top = _numbers(graph.graph_attr["bb"])

    def point(x: float, y: float) -> tuple[float, float]:
        return round(x - left + _MARGIN, 1), round(top - y + _MARGIN, 1)

    def node_box(node: Node) -> Box:
        x, y = _numbers(graph.get_node(number[node]).attr["pos"])
        return Box(_label(node), *point(x - _width(node) / 2, y + _HEIGHT / 2), _width(node), _HEIGHT)

    def group_box(name: str) -> Box:
        x, low, far, high = _numbers(clusters[name].graph_attr["bb"])
        return Box(_shortened(name), *point(x, high), far - x, high - low)

    def path(spline: str) -> str:
        steps = ["{},{}".format(*point(*_numbers(step))) for step in spline.split()]
        return f"M{steps[0]}C{' '.join(steps[1:])}"

    return Layout(
        right - left + 2 * _MARGIN,
        top - bottom + 2 * _MARGIN,
        {node: node_box(node) for node in nodes},
        {name: group_box(name) for name in clusters},
        {(a, b): path(spline) for a, b in edges if (spline := graph.get_edge(number[a], number[b]).attr["pos"])},
    )


def _label(node: Node) -> str:
    return _shortened(node.name.removeprefix(f"{node.inside[-1]}.") if node.inside else node.name)


def _shortened(name: str) -> str:
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _width(node: Node) -> int:
    return max(150, round(len(_label(node)) * _LETTER) + 56)


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]
