"""How the server holds up while many people watch live runs, and what that does to the operator's hand-offs.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.watching
"""

import asyncio
import os
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import chain, repeat
from statistics import median, quantiles
from typing import Any

import aiohttp
import click
import requests

from benchmarks.staging import staged_operator
from benchmarks.usage import Usage
from benchmarks.with_dagwright import hand_off_seconds, hand_offs
from dagwright.ui.visits import REFRESH_HEADER
from tests.support.cli import cli_of
from tests.support.kube import Kube
from tests.support.machine import HOST_IP, eventually, free_port
from tests.support.oidc import CLIENT, SECRET, OidcProvider
from tests.support.operator import Operator
from tests.support.server import Server

_GOAL = 0.2
# As live.js asks, while a run is unfinished.
_PAUSE = 1.5
_REFRESH = {REFRESH_HEADER: "1"}
_CHAIN = 200
_ARRIVAL_SECONDS = 20

Headers = dict[str, str]


@click.command()
@click.option("--people", type=click.IntRange(1), default=100, show_default=True)
@click.option("--runs", type=click.IntRange(1), default=20, show_default=True, help="How many runs they watch.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="With and without watchers.")
@click.option("--seconds", type=click.IntRange(5), default=20, show_default=True, help="Of each half of a round.")
@click.option("--step", type=click.IntRange(1), default=10, show_default=True, help="The seconds that a wait takes.")
@click.option("--tokens", is_flag=True, help="Sign in with Kubernetes tokens, which take reviews, and not by OIDC.")
def main(people: int, runs: int, rounds: int, seconds: int, step: int, tokens: bool) -> None:
    """Each person has an account of their own, and one page open: mostly a run's graph, or else another live page.

    They arrive within 20 s. One run is a chain of real pods, whose hand-offs are timed. The others are chains of waits.
    Exits with 1 if the 95th percentile of the pages is over 200 ms.
    """
    with staged_operator(postgresql=False) as operator:
        kube = operator.start().kube
        os.nice(19)  # For the watchers and the server, which in a cluster would not share the operator's cores.
        cli_of(operator)
        _allow_viewers(kube)
        with _server(operator) as (server, provider):
            accounts = [f"person-{index}" for index in range(people)]
            proofs = [_token(kube, each) if tokens else _session(server, provider, each) for each in accounts]
            names = _live_runs(kube, runs, step)
            assert operator.process
            usages = {"operator": Usage([operator.process.pid]), "server": Usage([server.process.pid])}
            pages = [f"{server.url}/ns/{kube.namespace}/{_page(index, names)}" for index in range(people)]
            opened, refreshed = list[float](), list[float]()
            figures = {watched: Counter[str]() for watched in (False, True)}
            timed = {watched: list[float]() for watched in (False, True)}

            async def measure(watched: bool) -> None:
                before, cpu = hand_offs(operator.url), {name: each.cpu_seconds() for name, each in usages.items()}
                total = hand_off_seconds(operator.url)
                await asyncio.sleep(seconds)
                figures[watched].update({"hand_offs": hand_off_seconds(operator.url) - total})
                timed[watched] += (hand_offs(operator.url) - before).elements()
                figures[watched].update({name: each.cpu_seconds() - cpu[name] for name, each in usages.items()})

            async def one_round() -> None:
                await measure(watched=False)
                async with _watching(pages, proofs, opened, refreshed):
                    await measure(watched=True)

            for _ in range(rounds):
                asyncio.run(one_round())
            memory = usages["server"].megabytes()

    for name, times in {"first pages": opened, "refreshes": refreshed, "in all": opened + refreshed}.items():
        slowest = quantiles(times, n=20)[-1]
        click.echo(f"{len(times):,} {name}: median {median(times) * 1e3:.0f} ms, 95% within {slowest * 1e3:.0f} ms")
    click.echo(f"The server takes {memory:.0f} MB\n")
    click.echo("| Watchers | Hand-offs | Mean | Median within | 95% within | Operator's CPU | Server's CPU |")
    click.echo("|---" * 7 + "|")
    for watched, bounds in timed.items():
        within = (f"{sorted(bounds)[int(share * len(bounds))]:g} ms" for share in (0.5, 0.95))
        shares = (f"{figures[watched][name] / (rounds * seconds):.0%}" for name in usages)
        mean = f"{1000 * figures[watched]['hand_offs'] / len(bounds):.1f} ms"
        click.echo(f"| {people * watched} | {len(bounds)} | {' | '.join((mean, *within, *shares))} |")
    raise SystemExit(slowest > _GOAL)


@contextmanager
def _server(operator: Operator) -> Iterator[tuple[Server, OidcProvider]]:
    url = f"http://{HOST_IP}:{(port := free_port())}"
    with OidcProvider(operator.folder, url) as provider:
        oidc = f"--oidc-issuer={provider.issuer}", f"--oidc-client-id={CLIENT}", f"--oidc-ca={provider.ca_file}"
        with Server(
            operator.folder,
            *(f"--namespace={operator.kube.namespace}", f"--url={url}", *oidc),
            port=port,
            KUBECONFIG=str(operator.kube.kubeconfig),
            DAGWRIGHT_HISTORY_URL=operator.url,
            DAGWRIGHT_OIDC_CLIENT_SECRET=SECRET,
        ) as server:
            yield server, provider


def _allow_viewers(kube: Kube) -> None:
    rules = [{"apiGroups": ["dagwright.dev"], "resources": ["*"], "verbs": ["get", "list"]}]
    kube.apply({"kind": "Role", "metadata": {"name": "viewers"}, "rules": rules})
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "viewers"}
    subjects = [{"kind": "Group", "name": name} for name in ("viewers", f"system:serviceaccounts:{kube.namespace}")]
    kube.apply({"kind": "RoleBinding", "metadata": {"name": "viewers"}, "roleRef": reference, "subjects": subjects})


def _token(kube: Kube, account: str) -> Headers:
    kube.create({"kind": "ServiceAccount", "metadata": {"name": account}})
    return {"Authorization": f"Bearer {kube.token(account, audiences=['dagwright-server'])}"}


def _session(server: Server, provider: OidcProvider, account: str) -> Headers:
    provider.set_account(account, groups=["viewers"], renewable=False, seconds=3600)
    with requests.Session() as browser:
        browser.trust_env, browser.verify = False, str(provider.ca_file)
        browser.post(browser.get(f"{server.url}/namespaces").url, data={"name": account}).raise_for_status()
        return {
            "Cookie": "; ".join(f"{name}={value}" for name, value in browser.cookies.items() if "dagwright" in name)
        }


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
    pages: list[str], proofs: list[Headers], opened: list[float], refreshed: list[float]
) -> AsyncIterator[None]:
    """Enters once everyone has arrived. It notes how long each page took."""

    async def person(page: str, proof: Headers) -> None:
        async with aiohttp.ClientSession(headers=proof) as browser:
            for times, headers in chain([(opened, {})], repeat((refreshed, _REFRESH))):
                began = time.monotonic()
                async with browser.get(page, headers=headers, raise_for_status=True) as response:
                    await response.read()
                times.append(time.monotonic() - began)
                await asyncio.sleep(_PAUSE)

    async with asyncio.TaskGroup() as group:
        people = []
        for page, proof in zip(pages, proofs, strict=True):
            people.append(group.create_task(person(page, proof)))
            await asyncio.sleep(_ARRIVAL_SECONDS / len(pages))
        yield
        for each in people:
            each.cancel()


if __name__ == "__main__":
    main()
