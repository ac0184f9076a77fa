"""Which tasks come after which, as sets of bits. It walks the graph once, so it suits work done for each task."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

Edges = Mapping[str, list[str]]


class Lineage:
    def __init__(self, order: list[str], upstream: Edges, downstream: Edges) -> None:
        """`order` has each task after its upstream ones."""
        self._order, self._upstream, self._downstream = order, upstream, downstream
        self._places = {name: place for place, name in enumerate(order)}

    def reached(self, starts: Iterable[str], among: Iterable[str]) -> set[str]:
        """Those of `among` that are descendants of the starts."""
        bits = sum(1 << self._places[name] for name in set(starts))
        return {name for name in among if self._ancestors.get(name, 0) & bits}

    def between(self, start: str, end: str) -> list[str]:
        """Each after its upstream ones."""
        digits = f"{self._descendants[start] & self._ancestors[end]:b}"[::-1]
        return [self._order[found.start()] for found in re.finditer("1", digits)]

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        return self._closure(self._order, self._upstream)

    @cached_property
    def _descendants(self) -> dict[str, int]:
        return self._closure(reversed(self._order), self._downstream)

    def _closure(self, order: Iterable[str], edges: Edges) -> dict[str, int]:
        closure: dict[str, int] = {}
        for name in order:
            bits = 0
            for other in edges[name]:
                bits |= 1 << self._places[other] | closure[other]
            closure[name] = bits
        return closure
