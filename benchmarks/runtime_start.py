"""What the runtime adds to a bare interpreter's start: `python -m benchmarks.runtime_start [PYTHON...]`.

Bare and Python tasks take turns in one chain under `dagwright run`. Each returns the time from the exec of its
interpreter to its own first line, which for a Python task includes fetching the runtime and committing the claim.
Only the CPU time means much on a busy machine.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from tests.runtime.runs import Object, dag, in_python, python, run

TURNS = 20
FIRST_LINES = """
import os, time
now = [time.time(), time.process_time()]
if "dagwright" in __import__("sys").modules:  # The runtime has forked, and did the first part in its parent.
    now[1] += int(open(f"/proc/{os.getppid()}/schedstat").read().split()[0]) / 1e9
elapsed = [(end - float(start)) * 1000 for start, end in zip(os.environ["STARTED"].split(), now)]
"""
BARE = FIRST_LINES + "print(elapsed, file=open(os.environ['DAG_RETURN'], 'w'))"


def measure(program: str, folder: Path) -> None:
    tasks: list[Object] = []
    for turn in range(TURNS):
        tasks.append({"name": f"bare-{turn}", "command": [sys.executable, "-c", BARE], "returns": "json"})
        tasks.append(python(f"task-{turn}", FIRST_LINES + "def main(): return elapsed"))
    chain = [task["name"] for task in tasks]
    result = run(folder, dag(*tasks, chains=[chain], defaults={"env": in_python(folder / "site", program)}))
    print(program)
    for column, clock in enumerate(("wall", "CPU")):
        bare, task = (statistics.median(result.value(name)[column] for name in chain[first::2]) for first in (0, 1))
        print(
            f"  {clock}: bare {bare:.1f} ms, task {task:.1f} ms, added {task - bare:.1f} ms ({task / bare:.1f} times)"
        )


def main() -> None:
    for program in sys.argv[1:] or [sys.executable]:
        with tempfile.TemporaryDirectory() as folder:
            measure(program, Path(folder))


if __name__ == "__main__":
    main()
