"""How the server holds up while many people watch live runs, and what that does to the operator's hand-offs.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.watching
"""

import asyncio
import random
import time
from collections import Counter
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


@click.command()
@click.option("--people", type=click.IntRange(1), default=100, show_default=True)
@click.option("--runs", type=click.IntRange(1), default=20, show_default=True, help="How many runs they watch.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="With and without watchers.")
@click.option("--seconds", type=click.IntRange(5), default=20, show_default=True, help="Of each half of a round.")
def main(people: int, runs: int, rounds: int, seconds: int) -> None:
    """Each person has an account of their own, and one page open: mostly a run's graph, or else another live page.

    One run is a chain of real pods, whose hand-offs are timed. The others are chains of waits, and change every 2 s.
    Exits with 1 if the 95th percentile of the pages is over 200 ms.
    """
    with staged_operator(postgresql=False) as operator:
        kube = operator.start().kube
        cli_of(operator)
        tokens = _viewers(kube, people)
        names = _live_runs(kube, runs)
        env: dict[str, Any] = {"KUBECONFIG": kube.kubeconfig, "DAGWRIGHT_HISTORY_URL": operator.url}
        with Server(operator.folder, f"--namespace={kube.namespace}", **env) as server:
            assert operator.process
            usages = {"operator": Usage([operator.process.pid]), "server": Usage([server.process.pid])}
            pages = [f"{server.url}/ns/{kube.namespace}/{_page(index, names)}" for index in range(people)]
            times: list[float] = []
            figures = {watched: Counter[str]() for watched in (False, True)}
            buckets = {watched: Counter[float]() for watched in (False, True)}
            asyncio.run(_watch(pages, tokens, 5))
            for watched in (False, True) * rounds:
                before, cpu = hand_offs(operator.url), {name: each.cpu_seconds() for name, each in usages.items()}
                if watched:
                    times += asyncio.run(_watch(pages, tokens, seconds))
                else:
                    time.sleep(seconds)
                buckets[watched] += hand_offs(operator.url) - before
                figures[watched].update({name: each.cpu_seconds() - cpu[name] for name, each in usages.items()})
            memory = usages["server"].megabytes()

    slowest = quantiles(times, n=20)[-1]
    click.echo(f"{len(times):,} pages: median {median(times) * 1000:.0f} ms, 95th percentile {slowest * 1000:.0f} ms")
    click.echo(f"The server takes {memory:.0f} MB\n")
    click.echo(
        "| Watchers | Hand-offs | Median within | 95% within | Operator's CPU | Server's CPU |\n" + "|---" * 6 + "|"
    )
    for watched, counts in buckets.items():
        bounds = sorted(counts.elements())
        within = (f"{bounds[int(share * len(bounds))]:g} ms" for share in (0.5, 0.95))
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


def _live_runs(kube: Kube, runs: int) -> list[str]:
    kinds: dict[str, dict[str, Any]] = {"pods": {"script": "true"}, "waits": {"wait": {"duration": "2s"}}}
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


async def _watch(pages: list[str], tokens: list[str], seconds: float) -> list[float]:
    times, end = list[float](), time.monotonic() + seconds

    async def person(page: str, token: str, delay: float) -> None:
        headers = _REFRESH | {"Authorization": f"Bearer {token}"}
        async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as browser:
            await asyncio.sleep(delay)
            while (began := time.monotonic()) < end:
                async with browser.get(page) as response:
                    await response.read()
                times.append(time.monotonic() - began)
                await asyncio.sleep(_PAUSE)

    await asyncio.gather(*map(person, pages, tokens, (_PAUSE * index / len(pages) for index in range(len(pages)))))
    return times


if __name__ == "__main__":
    main()
