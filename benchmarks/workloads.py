"""The work that every contestant is given, and how a task says when its own code ran."""

import socket
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tests.support.machine import HOST_IP


@dataclass(frozen=True)
class Workload:
    name: str
    summary: str
    language: Literal["python", "script"]
    size: int
    chained: bool
    pause: float = 0
    """Seconds that each task's code takes. Such tasks report to the stopwatch."""
    prestart: bool = False


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("python-chain", "a chain of Python tasks", "python", 10, chained=True),
        Workload("script-chain", "a chain of script tasks", "script", 10, chained=True),
        Workload("parallel", "Python tasks in parallel", "python", 40, chained=False),
        Workload("prestart", "a chain of 3 s Python tasks", "python", 6, chained=True, pause=3, prestart=True),
    )
}


class Stopwatch:
    """Collects the times at which tasks' code started and ended. Pods share this machine's clock."""

    def __init__(self) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((HOST_IP, 0))
        self._socket.settimeout(10)

    def source(self, workload: Workload) -> str:
        """A module whose `main` is one task."""
        if not workload.pause:
            return "def main():\n    pass\n"
        return (
            "def main():\n"
            "    import time\n"
            "    start = time.time()\n"
            "    import socket\n"
            f"    time.sleep({workload.pause})\n"
            "    with socket.socket(type=socket.SOCK_DGRAM) as out:\n"
            f"        out.sendto(b'%f %f' % (start, time.time()), {self._socket.getsockname()!r})\n"
        )

    def gaps(self, workload: Workload) -> list[float]:
        """Seconds from the end of each task's code to the start of the next one's, in the run that just ended."""
        if not workload.pause:
            return []
        spans = sorted(tuple(map(float, self._socket.recv(100).split())) for _ in range(workload.size))
        return [start - end for (_, end), (start, _) in pairwise(spans)]
