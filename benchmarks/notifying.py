"""How long a failure takes to reach its receiver, against the start of one bare pod.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.notifying
"""

import time
from collections import defaultdict
from functools import partial
from statistics import median

import click
import sqlalchemy as sa

from benchmarks.staging import staged_operator
from dagwright.store.tables import runs
from tests.support.kube import Kube
from tests.support.machine import HOST_IP, eventually, unique
from tests.support.receivers import HttpReceiver, SmtpReceiver

_GOAL = 0.2
_BARE = "a bare pod"
# The least that a pod can do to be heard.
_CALL = r"import socket; socket.create_connection({}).sendall(b'POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\n{{}}')"


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=15, show_default=True, help="Messages of each kind.")
def main(rounds: int) -> None:
    """The bare pod's clock starts as the API server is asked to create it. A message's starts as its run fails.

    A run fails because its approval is rejected. The time from that request is given too.
    Exits with 1 if any receiver's median is more than 200 ms behind the bare pod's.
    """
    seconds, since_request = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with (
        HttpReceiver(HOST_IP) as receiver,
        SmtpReceiver(HOST_IP) as smtp,
        staged_operator(postgresql=False) as operator,
    ):
        kube = operator.start().kube
        uris = {
            "plain": f"http://{receiver.address}/",
            "mail": f"{smtp.uri}&to=ann@example.com",
            "apprise": f"json://{receiver.address}/",
        }
        for name, uri in uris.items():
            kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {"uri": uri}})
            kube.dag(name, {"name": "ask", "wait": {"approval": {}}}, notify=[{"connection": name}])
        host, _, port = receiver.address.rpartition(":")
        bare = partial(_start_bare_pod, kube, operator.settings["pods"]["image"], _CALL.format((host, int(port))))
        contestants = {_BARE: bare, **{name: partial(_fail_a_run, kube, name) for name in uris}}
        for _ in range(rounds + 1):
            for name, start in contestants.items():
                began = start()
                eventually(lambda: receiver.posts or smtp.arrivals)
                heard = smtp.arrivals.pop() if name == "mail" else receiver.posts.pop().at
                since_request[name].append(heard - began)
                if name == _BARE:
                    kube.delete("Pod")
                else:
                    began = _last_failure(operator.database_url)
                seconds[name].append(heard - began)
                eventually(lambda: not kube.list("Pod"))

    medians = {name: median(found[1:]) for name, found in seconds.items()}  # The first round only warms up.
    click.echo("| Until the receiver hears | Median | Range | Behind a bare pod | The same, from the request |")
    click.echo("|---" * 5 + "|")
    for name, (_, *found) in seconds.items():
        behind = (f"{(median(each[name][1:]) - medians[_BARE]) * 1000:.0f} ms" for each in (seconds, since_request))
        click.echo(
            f"| {name} | {medians[name]:.2f} s | {min(found):.2f} to {max(found):.2f} s | {' | '.join(behind)} |"
        )
    raise SystemExit(max(medians[name] for name in uris) > medians[_BARE] + _GOAL)


def _last_failure(database_url: str) -> float:
    with sa.create_engine(database_url, poolclass=sa.NullPool).connect() as connection:
        return float(connection.execute(sa.select(sa.func.max(runs.c.finished_at))).scalar_one())


def _start_bare_pod(kube: Kube, image: str, source: str) -> float:
    main = {"name": "main", "image": image, "command": ["python3", "-c", source]}
    spec = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [main]}
    began = time.time()
    kube.create({"kind": "Pod", "metadata": {"name": unique("bare")}, "spec": spec})
    return began


def _fail_a_run(kube: Kube, dag: str) -> float:
    run = kube.trigger(dag)
    kube.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get("waiting"))
    began = time.time()
    kube.patch("DagRun", run, {"spec": {"actions": [{"id": "no", "type": "reject", "by": "benchmark"}]}})
    return began


if __name__ == "__main__":
    main()
