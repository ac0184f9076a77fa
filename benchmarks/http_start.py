"""An `http` task's start against an empty Python task's: `python -m benchmarks.http_start [--turns N] [PYTHON...]`.

They take turns in one chain under `dagwright run`. The time is from the exec of the interpreter to the first line of
the Python task's function, or to the arrival of the request at a server on this machine, with and without TLS.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import trustme

from tests.runtime.runs import Object, before_start, dag, python, run, secret
from tests.runtime.services import Call
from tests.runtime.web import Web

NOTE_START = """
    del os.environ["PYTHONPATH"]
    with open(os.path.join(os.environ["FOLDER"], os.environ["DAG_TASK_ID"]), "w") as file: file.write(str(time.time()))
    os.execv({0!r}, [{0!r}, *sys.orig_argv[1:]])
"""


class _Arrivals(list[Call]):
    def __init__(self, times: dict[str, float]) -> None:
        self._times = times

    def append(self, call: Any) -> None:
        self._times[call.path.removeprefix("/")] = time.time()


def measure(program: str, turns: int, folder: Path) -> None:
    authority, tasks = trustme.CA(), list[Object]()
    reached: dict[str, float] = {}
    for turn in range(turns):
        tasks.append(python(f"python-{turn}", "import time\ndef main(): return time.time()"))
        for kind in ("http", "https"):
            tasks.append({"name": f"{kind}-{turn}", "http": {"connection": kind, "path": f"/{kind}-{turn}"}})
    env = before_start(folder / "site", NOTE_START.format(program))
    manifest = dag(*tasks, chains=[[task["name"] for task in tasks]], defaults={"env": env})
    with Web() as plain, Web(authority) as secure:
        plain.calls = secure.calls = _Arrivals(reached)
        extra = json.dumps({"verify": authority.cert_pem.bytes().decode()})
        result = run(folder, manifest, secret("http", uri=plain.url), secret("https", uri=secure.url, extra=extra))
    reached |= {f"python-{turn}": result.value(f"python-{turn}") for turn in range(turns)}
    taken = {name: (end - float((folder / name).read_text())) * 1000 for name, end in reached.items()}
    kinds = ("python", "http", "https")
    medians = {kind: statistics.median(taken[f"{kind}-{turn}"] for turn in range(turns)) for kind in kinds}
    click.echo(program)
    for kind, median in medians.items():
        click.echo(f"  {kind}: {median:.1f} ms ({median / medians['python']:.2f} times)")


@click.command()
@click.option("--turns", type=click.IntRange(1), default=20, show_default=True)
@click.argument("pythons", nargs=-1)
def main(turns: int, pythons: tuple[str, ...]) -> None:
    for program in pythons or [sys.executable]:
        with tempfile.TemporaryDirectory() as folder:
            measure(program, turns, Path(folder))


if __name__ == "__main__":
    main()
