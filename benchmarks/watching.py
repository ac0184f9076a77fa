"""How the server holds up while many people watch live runs, and what that does to the operator's hand-offs.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.watching
"""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain, repeat
from statistics import median, quantiles
from typing import Any

import aiohttp
import click

from benchmarks.staging import staged_operator
from benchmarks.usage import Usage
from benchmarks.with_dagwright import hand_offs
from tests.support.cli import cli_of
from tests.support.kube import Kube
from tests.support.machine import eventually
from tests.support.server import Server

_GOAL = 0.2
# As live.js asks, while a run is unfinished.
_PAUSE = 1.5
_REFRESH = {"X-Dagwright-Refresh": "1"}
_CHAIN = 200
_ARRIVAL_SECONDS = 20


@click.command()
@click.option("--people", type=click.IntRange(1), default=100, show_default=True)
@click.option("--runs", type=click.IntRange(1), default=20, show_default=True, help="How many runs they watch.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="With and without watchers.")
@click.option("--seconds", type=click.IntRange(5), default=20, show_default=True, help="Of each half of a round.")
@click.option("--step", type=click.IntRange(1), default=10, show_default=True, help="The seconds that a wait takes.")
def main(people: int, runs: int, rounds: int, seconds: int, step: int) -> None:
    """Each person has an account of their own, and one page open: mostly a run's graph, or else another live page.

    They arrive within 20 s. One run is a chain of real pods, whose hand-offs are timed. The others are chains of waits.
    Exits with 1 if the 95th percentile of the pages is over 200 ms.
    """
    with staged_operator(postgresql=False) as operator:
        kube = operator.start().kube
        cli_of(operator)
        tokens = _viewers(kube, people)
        names = _live_runs(kube, runs, step)
        env: dict[str, Any] = {"KUBECONFIG": kube.kubeconfig, "DAGWRIGHT_HISTORY_URL": operator.url}
        with Server(operator.folder, f"--namespace={kube.namespace}", **env) as server:
            assert operator.process
            usages = {"operator": Usage([operator.process.pid]), "server": Usage([server.process.pid])}
            pages = [f"{server.url}/ns/{kube.namespace}/{_page(index, names)}" for index in range(people)]
            opened, refreshed = list[float](), list[float]()
            figures = {watched: Counter[str]() for watched in (False, True)}
            timed = {watched: list[float]() for watched in (False, True)}

            async def measure(watched: bool) -> None:
                before, cpu = hand_offs(operator.url), {name: each.cpu_seconds() for name, each in usages.items()}
                await asyncio.sleep(seconds)
                timed[watched] += (hand_offs(operator.url) - before).elements()
                figures[watched].update({name: each.cpu_seconds() - cpu[name] for name, each in usages.items()})

            async def one_round() -> None:
                await measure(watched=False)
                async with _watching(pages, tokens, opened, refreshed):
                    await measure(watched=True)

            for _ in range(rounds):
                asyncio.run(one_round())
            memory = usages["server"].megabytes()

    for name, times in {"first pages": opened, "refreshes": refreshed, "in all": opened + refreshed}.items():
        slowest = quantiles(times, n=20)[-1]
        click.echo(f"{len(times):,} {name}: median {median(times) * 1e3:.0f} ms, 95% within {slowest * 1e3:.0f} ms")
    click.echo(f"The server takes {memory:.0f} MB\n")
    click.echo("| Watchers | Hand-offs | Median within | 95% within | Operator's CPU | Server's CPU |")
    click.echo("|---" * 6 + "|")
    for watched, bounds in timed.items():
        within = (f"{sorted(bounds)[int(share * len(bounds))]:g} ms" for share in (0.5, 0.95))
        shares = (f"{figures[watched][name] / (rounds * seconds):.0%}" for name in usages)
        click.echo(f"| {people * watched} | {len(bounds)} | {' | '.join((*within, *shares))} |")
    raise SystemExit(slowest > _GOAL)


def _viewers(kube: Kube, people: int) -> list[str]:
    rules = [{"apiGroups": ["dagwright.dev"], "resources": ["*"], "verbs": ["get", "list"]}]
    kube.apply({"kind": "Role", "metadata": {"name": "viewers"}, "rules": rules})
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "viewers"}
    subjects = [{"kind": "Group", "name": f"system:serviceaccounts:{kube.namespace}"}]
    kube.apply({"kind": "RoleBinding", "metadata": {"name": "viewers"}, "roleRef": reference, "subjects": subjects})
    accounts = [f"person-{index}" for index in range(people)]
    for account in accounts:
        kube.create({"kind": "ServiceAccount", "metadata": {"name": account}})
    return [kube.token(account, audiences=["dagwright-server"]) for account in accounts]


def _live_runs(kube: Kube, runs: int, step: int) -> list[str]:
    kinds: dict[str, dict[str, Any]] = {"pods": {"script": "true"}, "waits": {"wait": {"duration": f"{step}s"}}}
    for dag, kind in kinds.items():
        tasks = [
            {"name": f"t{index}", "dependsOn": [f"t{index - 1}"] if index else [], **kind} for index in range(_CHAIN)
        ]
        kube.dag(dag, *tasks, maxActiveRuns=runs)
    names = [kube.trigger("waits" if index else "pods") for index in range(runs)]
    eventually(lambda: all(run["status"]["phase"] == "Running" for run in kube.list("DagRun")))
    return names


def _page(person: int, runs: list[str]) -> str:
    run = runs[person % len(runs)]
    others = f"run/tasks?run={run}", f"task?run={run}&task=t0", "dag?dag=waits", "runs", ""
    return random.Random(person).choice([f"run?run={run}"] * 5 + list(others))


@asynccontextmanager
async def _watching(
    pages: list[str], tokens: list[str], opened: list[float], refreshed: list[float]
) -> AsyncIterator[None]:
    """Enters once everyone has arrived. It notes how long each page took."""

    async def person(page: str, token: str) -> None:
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as browser:
            for times, headers in chain([(opened, {})], repeat((refreshed, _REFRESH))):
                began = time.monotonic()
                async with browser.get(page, headers=headers, raise_for_status=True) as response:
                    await response.read()
                times.append(time.monotonic() - began)
                await asyncio.sleep(_PAUSE)

    async with asyncio.TaskGroup() as group:
        people = []
        for page, token in zip(pages, tokens, strict=True):
            people.append(group.create_task(person(page, token)))
            await asyncio.sleep(_ARRIVAL_SECONDS / len(pages))
        yield
        for each in people:
            each.cancel()


if __name__ == "__main__":
    main()
