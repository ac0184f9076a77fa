"""Writes manifests as YAML that people can read, and that kubectl reads back as the same data."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import yaml

from dagwright.manifests.scalars import resolve

# Starts every file that `compile` writes. Only files that start with it are ever overwritten or removed.
HEADER = "# Written by `dagwright compile`. Edit the Python file, and not this one.\n"
# YAML counts these as line breaks, and only their escapes survive.
_ODD_BREAKS = frozenset("\x85\u2028\u2029")


class _Dumper(yaml.SafeDumper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Cached, since PyYAML would scan a task's name again for each `dependsOn` that has it.
        vars(self)["analyze_scalar"] = cache(self.analyze_scalar)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quotes text that kubectl would misread. PyYAML itself adds any other quotes that are needed."""
        style = "|" if "\n" in data else None
        if not isinstance(resolve(data), str) or not _ODD_BREAKS.isdisjoint(data):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_list(self, data: Iterable[Any]) -> yaml.SequenceNode:
        """A few short names go on one line."""
        items = list(data)
        is_short = all(isinstance(item, str) and "\n" not in item for item in items) and len(str(items)) <= 80
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def dump(documents: Iterable[Any]) -> str:
    """Keys keep their order, and no line is folded."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31 - 1)
