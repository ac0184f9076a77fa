"""How long a failure takes to reach its receiver, against the start of one bare pod.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.notifying
"""

import time
from collections import defaultdict
from statistics import median

import click
import sqlalchemy as sa

from benchmarks.bare_pods import exit_codes
from benchmarks.contestant import watch
from benchmarks.staging import staged_operator
from dagwright.store.tables import runs
from tests.support.images import full_image
from tests.support.kube import Kube, Object
from tests.support.machine import HOST_IP, eventually, unique
from tests.support.receivers import HttpReceiver, SmtpReceiver

_GOAL = 0.2
# Until the operator has written the Events and statuses of one round, which would slow the next.
_REST_SECONDS = 1.5
_BARE = "a bare pod"
# The least that a pod can do to be heard.
_CALL = r"import socket; socket.create_connection({}).sendall(b'POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\n{{}}')"
_APPROVAL, _EXIT = "An approval is rejected", "A task's pod exits with 1"
_FAILING_TASKS: dict[str, Object] = {_APPROVAL: {"wait": {"approval": {}}}, _EXIT: {"command": ["false"]}}


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=15, show_default=True, help="Messages of each kind.")
def main(rounds: int) -> None:
    """The bare pod's clock starts as the API server is asked to create it. A message's starts as its run fails.

    A pod starts more slowly while the node clears another away. So where a task's pod fails, the bare pod too follows
    a pod that has just failed. Exits with 1 if any receiver's median is more than 200 ms behind the bare pod's.
    """
    seconds = defaultdict[tuple[str, str], list[float]](list)
    with (
        HttpReceiver(HOST_IP) as receiver,
        SmtpReceiver(HOST_IP) as smtp,
        staged_operator(postgresql=False) as operator,
    ):
        image = full_image()
        operator.settings["pods"] = {"image": image}
        kube = operator.start().kube
        uris = {
            "plain": f"http://{receiver.address}/",
            "mail": f"{smtp.uri}&to=ann@example.com",
            "apprise": f"json://{receiver.address}/",
        }
        for name, uri in uris.items():
            kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {"uri": uri}})
        host, _, port = receiver.address.rpartition(":")
        call = ["python3", "-c", _CALL.format((host, int(port)))]
        for cause, task in _FAILING_TASKS.items():
            for name in uris:
                kube.dag(name, {"name": "fail", **task}, notify=[{"connection": name}])
            for name in [_BARE, *uris] * (rounds + 1):
                if name == _BARE:
                    began = _start_bare_pod(kube, image, call, after_a_failure=cause == _EXIT)
                    heard = eventually(lambda: receiver.posts).pop().at
                    kube.delete("Pod")
                else:
                    _fail_a_run(kube, name, needs_rejection=cause == _APPROVAL)
                    eventually(lambda: receiver.posts or smtp.arrivals)
                    heard = smtp.arrivals.pop() if name == "mail" else receiver.posts.pop().at
                    began = _last_failure(operator.database_url)
                seconds[cause, name].append(heard - began)
                eventually(lambda: not kube.list("Pod"))
                time.sleep(_REST_SECONDS)

    # The first round only warms up.
    raise SystemExit(_report({row: found[1:] for row, found in seconds.items()}) > _GOAL)


def _report(seconds: dict[tuple[str, str], list[float]]) -> float:
    """Prints the table, and returns how far the slowest receiver is behind a bare pod."""
    behind = {(cause, name): median(found) - median(seconds[cause, _BARE]) for (cause, name), found in seconds.items()}
    click.echo("| Failure | Until the receiver hears | Median | Range | Behind a bare pod |\n" + "|---" * 5 + "|")
    for row, found in seconds.items():
        figures = f"{median(found):.2f} s", f"{min(found):.2f} to {max(found):.2f} s", f"{behind[row] * 1000:.0f} ms"
        click.echo(f"| {' | '.join([*row, *figures])} |")
    return max(behind.values())


def _last_failure(database_url: str) -> float:
    with sa.create_engine(database_url, poolclass=sa.NullPool).connect() as connection:
        return float(connection.execute(sa.select(sa.func.max(runs.c.finished_at))).scalar_one())


def _start_bare_pod(kube: Kube, image: str, command: list[str], after_a_failure: bool) -> float:
    """Returns the time at which it was asked for."""
    if after_a_failure:
        exits = exit_codes(watch(kube, "Pod"))
        kube.create(_bare_pod(image, ["false"]))
        next(exits)
    began = time.time()
    kube.create(_bare_pod(image, command))
    return began


def _bare_pod(image: str, command: list[str]) -> Object:
    main = {"name": "main", "image": image, "command": command}
    spec = {"restartPolicy": "Never", "automountServiceAccountToken": False, "containers": [main]}
    return {"kind": "Pod", "metadata": {"name": unique("bare")}, "spec": spec}


def _fail_a_run(kube: Kube, dag: str, needs_rejection: bool) -> None:
    run = kube.trigger(dag)
    if needs_rejection:
        kube.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get("waiting"))
        kube.patch("DagRun", run, {"spec": {"actions": [{"id": "no", "type": "reject", "by": "benchmark"}]}})


if __name__ == "__main__":
    main()
