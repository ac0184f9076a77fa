"""The CPU time and memory of some processes and all their children."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass(frozen=True)
class Usage:
    pids: list[int]

    def cpu_seconds(self) -> float:
        return float(sum(sum(times[:4]) for times in self._ask("cpu_times")))

    def megabytes(self) -> float:
        # The proportional set size counts pages that forked processes share only once.
        return float(sum(used.pss for used in self._ask("memory_full_info")) / 1e6)

    def _ask(self, question: str) -> Iterator[Any]:
        for parent in map(psutil.Process, self.pids):
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    yield getattr(process, question)()
