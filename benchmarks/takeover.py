"""How long a standby takes to lead, and a task's request to be answered, after the leader is killed or stopped.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.takeover
"""

import dataclasses
import random
import signal
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

import click
import requests

from benchmarks.staging import staged_operator
from tests.runtime.services import Service
from tests.support.machine import eventually, free_port

_GOALS = {signal.SIGKILL: 15, signal.SIGTERM: 2}


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True, help="Takeovers of each kind.")
def main(rounds: int) -> None:
    """Two replicas on PostgreSQL take turns, with one task running. Exits with 1 if any takeover misses its goal."""
    seconds: dict[signal.Signals, list[float]] = defaultdict(list)
    with Service(holds=["/hold"]) as service, staged_operator(postgresql=True) as leader, ExitStack() as cleanup:
        standby = dataclasses.replace(leader, port=free_port())
        cleanup.callback(standby.kill)
        script = rf'wget -qO- --post-data "\"$(cat $DAG_TOKEN_FILE)\"" {service.url}/hold'
        leader.start().kube.dag("held", {"name": "hold", "image": "busybox:1.36", "script": script})
        leader.kube.trigger("held")
        [token] = eventually(lambda: service.bodies("/hold"))
        for number in [*_GOALS] * rounds:
            standby.start()
            time.sleep(random.uniform(0, 2))  # Anywhere between two renewals of the Lease.
            assert leader.process
            began = time.monotonic()
            leader.process.send_signal(number)
            # Until the leader has closed its port, it answers itself.
            eventually(lambda old=leader: not old.is_ready(), every=0.02)  # type: ignore[misc]
            url, headers = f"{standby.url}/task/v1/xcoms/key", {"Authorization": f"Bearer {token}"}
            requests.put(url, json=1, headers=headers, timeout=60).raise_for_status()
            seconds[number].append(time.monotonic() - began)
            assert requests.get(f"{standby.url}/readyz", timeout=60).text == "leading\n"
            leader.process.wait()
            leader, standby = standby, leader

    click.echo(
        "| From the signal until the standby has committed a task's write | Median | Range | Goal |\n|---|---|---|---|"
    )
    for number, found in seconds.items():
        click.echo(
            f"| {number.name} | {median(found):.1f} s | {min(found):.1f} to {max(found):.1f} s | {_GOALS[number]} s |"
        )
    raise SystemExit(any(max(found) > _GOALS[number] for number, found in seconds.items()))


if __name__ == "__main__":
    main()
