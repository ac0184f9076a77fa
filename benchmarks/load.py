"""The operator's peak memory and its longest pause under each hard input, as the chart installs it, with 1 GiB.

Run it with `tests/cluster/cluster exec .venv/bin/python -m benchmarks.load [NAME...]`.
"""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import click
import psutil
import requests

from benchmarks.usage import Usage
from tests.support import loads
from tests.support.cluster import connect
from tests.support.images import full_image
from tests.support.kube import Object
from tests.support.machine import eventually, unique
from tests.support.release import Release

_LOADS = {
    load.__name__.replace("_", "-"): load
    for load in (
        loads.joined_xcoms,
        loads.mapped_groups,
        loads.cycles,
        loads.asset_updates,
        loads.edit_with_pending_runs,
        loads.timers_at_one_instant,
        loads.approvals,
        loads.depends_on_past,
        loads.queued_and_cleared,
        loads.idle_dags,
    )
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(_LOADS)))
def main(names: tuple[str, ...]) -> None:
    cluster, image = connect(os.environ["TEST_KUBECONFIG"]), full_image()
    click.echo("| Input | Peak memory | Longest pause | Peak after a restart | Longest pause |\n|---|---|---|---|---|")
    for name in names or _LOADS:
        release = Release(cluster, unique("dagwright"), image)
        release.prepare()
        try:
            release.install()
            with _probing(release) as first:
                _LOADS[name](release.watched[0])
            release.restart(wait=False)
            with _probing(release) as second:
                release.wait_ready(timeout=900)
                time.sleep(10)
            click.echo(f"| `{name}` | {' | '.join([*first, *second])} |")
        finally:
            release.remove()


@contextmanager
def _probing(release: Release) -> Iterator[list[str]]:
    """The list gets the two figures when the block ends. A pause is the time that /healthz takes to answer."""
    [pod] = eventually(lambda: [each for each in release.pods() if each["status"]["phase"] == "Running"])
    usage, session, done = Usage([_process_of(pod)]), requests.Session(), Event()
    session.trust_env = False

    def pause() -> float:
        with suppress(requests.ConnectionError):  # It does not listen yet.
            return session.get(f"http://{pod['status']['podIP']}:8080/healthz", timeout=60).elapsed.total_seconds()
        return 0

    def highest(measure: Callable[[], float], every: float) -> float:
        most = measure()
        while not done.wait(every):
            most = max(most, measure())
        return most

    figures: list[str] = []
    with ThreadPoolExecutor(2) as threads:
        memory, longest = threads.submit(highest, usage.megabytes, 0.2), threads.submit(highest, pause, 0.01)
        try:
            yield figures
        finally:
            done.set()
    figures += [f"{memory.result():,.0f} MB", f"{1000 * longest.result():,.0f} ms"]
    assert release.pods()[0]["status"]["containerStatuses"][0]["restartCount"] == 0, release.log


def _process_of(pod: Object) -> int:
    container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    for pid in psutil.pids():
        with suppress(OSError):
            if container in Path(f"/proc/{pid}/cgroup").read_text():
                return int(pid)
    raise LookupError(f"No process of the container {container}")


main()
