"""Files between two pods against curl to the same store, many small files against one archive, and cache hits.

tests/cluster/cluster exec .venv/bin/python -m benchmarks.artifacts
"""

import json
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from statistics import median
from threading import Event, Thread
from typing import Any

import click
import psutil
import requests
import sqlalchemy as sa

from benchmarks.staging import staged_operator
from benchmarks.usage import Usage
from dagwright.runtime.references import ID_PREFIX, PART_BYTES
from dagwright.store.tables import attempts, runs
from tests.runtime.services import Service
from tests.support.machine import eventually
from tests.support.object_store import SeaweedFs
from tests.support.operator import Operator

_PARTS, _HITS = 2, 50
_SHAPES = {"archive": "One tar archive of them", "folder": "A folder", "each": "A `File` for each"}
_CODE = f"""
import os, tarfile, time
from dagwright import File

def write(ti, params):
    os.chdir("/tmp")
    if params["shape"] == "large":
        with open("data", "wb") as file:
            file.writelines([os.urandom(2**20)] * {_PARTS * PART_BYTES // 2**20})
            os.fsync(file.fileno())
    else:
        os.mkdir("data")
        for number in range(1000):
            with open(f"data/{{number}}", "wb") as file:
                file.write(os.urandom(4000))
    began, files = time.monotonic(), [File("data")]
    if params["shape"] == "archive":
        with tarfile.open("data.tar", "w") as archive:
            archive.add("data")
        files = [File("data.tar")]
    elif params["shape"] == "each":
        files = [File(f"data/{{name}}") for name in os.listdir("data")]
    ti.xcom_push("files", files)
    return time.monotonic() - began

def read(ti, params):
    began = time.monotonic()
    paths = [os.fspath(each) for each in ti.xcom_pull("write", key="files")]
    if params["shape"] == "archive":
        with tarfile.open(paths[0]) as archive:
            archive.extractall("/tmp/unpacked")
    return time.monotonic() - began
"""


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True)
@click.option("--s3", "uses_s3", is_flag=True, help="Use SeaweedFS in place of the operator's volume.")
def main(rounds: int, uses_s3: bool) -> None:
    """Exits with 1 if a goal is missed. curl moves the same two parts at signed addresses, in a pod's network."""
    with ExitStack() as stack:
        operator = stack.enter_context(staged_operator(postgresql=False))
        operator.settings["limits"] = {"allArtifactBytes": 200 * 2**30}
        if uses_s3:
            s3 = stack.enter_context(SeaweedFs())
            operator.settings["artifacts"], operator.env = s3.settings, s3.credentials
        _apply_dags(operator.start())
        met = [_large_file(operator, rounds), _small_files(operator, rounds), _cache_hits(operator, rounds)]
    raise SystemExit(not all(met))


def _apply_dags(operator: Operator) -> None:
    write, read = ({"name": name, "python": {"file": "code.py", "function": name}} for name in ("write", "read"))
    results = {name: f"{{{{ ti.xcom_pull('{name}') }}}}" for name in ("write", "read")}
    spec = {"files": {"code.py": _CODE}, "params": {"shape": {}}, "results": results}
    operator.kube.dag("python", write, read | {"dependsOn": ["write"]}, **spec)
    size, inputs = _PARTS * PART_BYTES, {"data": "{{ ti.xcom_pull('write', key='data') }}"}
    operator.kube.dag(
        "scripts",
        {"name": "write", "outputs": ["data"], "script": f'truncate -s {size} "$DAG_OUTPUTS/data"'},
        {"name": "read", "dependsOn": ["write"], "inputs": inputs, "script": 'test -s "$DAG_INPUTS/data"'},
    )
    cached = {"cache": {"key": "fixed"}, "python": {"source": "def main(): return 1"}}
    chain = ({"name": f"t{n}", "dependsOn": [f"t{n - 1}"] if n else [], **cached} for n in range(_HITS))
    operator.kube.dag("cached", *chain)


def _large_file(operator: Operator, rounds: int) -> bool:
    assert operator.process
    seconds: dict[str, list[list[float]]] = defaultdict(list)
    for _ in range(rounds):
        seconds["curl"].append(_with_curl(operator))
        os.sync()
        seconds["Dagwright"].append(_with_python(operator, "large")[:2])
    idle = Usage([operator.process.pid]).megabytes()
    with _peaks(operator.process.pid) as peaks:  # Apart from the times, since looking takes CPU.
        _with_python(operator, "large")
        _run(operator, "scripts")
    click.echo("| 2 GiB | Up | Down | Both |\n|---|---|---|---|")
    for name, found in seconds.items():
        up, down = (median(each) for each in zip(*found, strict=True))
        both = sorted(map(sum, found))
        click.echo(f"| {name} | {up:.1f} s | {down:.1f} s | {median(both):.1f} s ({both[0]:.1f} to {both[-1]:.1f}) |")
    share = median(map(sum, seconds["curl"])) / median(map(sum, seconds["Dagwright"]))
    click.echo(
        f"That is {share:.0%} of curl's speed. Peak memory: {json.dumps(peaks)}, where the operator had {idle:.0f}.\n"
    )
    return share >= 0.8 and max(peaks["pod"], peaks["transfer process"], peaks["operator"] - idle) < 100


def _small_files(operator: Operator, rounds: int) -> bool:
    seconds: dict[str, list[list[float]]] = defaultdict(list)
    for shape in [*_SHAPES] * rounds:
        up, down, whole = _with_python(operator, shape)
        seconds[shape].append([up + down, whole])
    medians = {shape: [median(each) for each in zip(*found, strict=True)] for shape, found in seconds.items()}
    click.echo("| 1,000 files of 4 kB | Packing and moving | The run of two pods |\n|---|---|---|")
    for shape, (moving, whole) in medians.items():
        click.echo(f"| {_SHAPES[shape]} | {moving:.2f} s | {whole:.1f} s |")
    return bool(medians["folder"][0] < 2 * medians["archive"][0])


def _cache_hits(operator: Operator, rounds: int) -> bool:
    _run(operator, "cached")
    pods = _scalar(operator, sa.select(sa.func.count()).select_from(attempts))
    each = median(_run(operator, "cached")[1] for _ in range(rounds)) / _HITS
    pods = _scalar(operator, sa.select(sa.func.count()).select_from(attempts)) - pods
    click.echo(f"\nIn a chain of {_HITS}, a cache hit takes {each * 1000:.1f} ms. They started {pods} pods.")
    return bool(each < 0.02 and not pods)


def _run(operator: Operator, dag: str, **params: str) -> tuple[dict[str, float], float]:
    """Gives its results, and how long it took."""
    name = operator.kube.trigger(dag, params=params)
    status = operator.kube.finished(name, 600)
    assert status["phase"] == "Succeeded", status
    eventually(lambda: not operator.kube.list("Pod"))
    took = _scalar(operator, sa.select(runs.c.finished_at - runs.c.started_at).where(runs.c.name == name))
    return status.get("results", {}), took


def _with_python(operator: Operator, shape: str) -> list[float]:
    results, took = _run(operator, "python", shape=shape)
    return [results["write"], results["read"], took]


def _with_curl(operator: Operator) -> list[float]:
    """A task that waits lends its network, and its token, for which the operator signs addresses."""
    with Service(holds=["/hold"]) as service:
        script = rf'wget -qO- --post-data "\"$(cat $DAG_TOKEN_FILE)\"" {service.url}/hold'
        operator.kube.dag("held", {"name": "hold", "image": "busybox:1.36", "script": script})
        operator.kube.trigger("held")
        [token] = eventually(lambda: service.bodies("/hold"))
        asking = (each.info for each in psutil.process_iter(["pid", "name", "cmdline"]) if each.info["name"] == "wget")
        [pid] = (each["pid"] for each in asking if f"{service.url}/hold" in each["cmdline"])

        def ask(step: str, body: object) -> Any:
            url, headers = f"{operator.url}/task/v1/runtime/artifacts/{step}", {"Authorization": f"Bearer {token}"}
            (answer := requests.post(url, json=body, headers=headers, timeout=60)).raise_for_status()
            return answer.content and answer.json()

        named, part = {"id": ID_PREFIX + token_hex(16), "name": "data"}, operator.folder / "part"
        with part.open("wb") as file:
            file.writelines([os.urandom(2**20)] * (PART_BYTES // 2**20))
        os.sync()
        [signed] = ask("begin", {"artifacts": [named | {"size": _PARTS * PART_BYTES, "folder": False}]})
        up = _curl(pid, operator.folder, signed, "--upload-file", [part] * _PARTS)
        ask("finish", {"digests": {named["id"]: "sha256:" + "0" * 64}})
        copies = [operator.folder / f"copy-{number}" for number in range(_PARTS)]
        down = _curl(pid, operator.folder, ask("open", {"artifacts": [named]})[0], "--output", copies)
        assert all(each.stat().st_size == PART_BYTES for each in copies)
        for each in (part, *copies):
            each.unlink()
    eventually(lambda: not operator.kube.list("Pod"))
    return [up, down]


def _curl(pid: int, folder: Path, signed: dict[str, Any], option: str, files: list[Path]) -> float:
    (folder / "ca.crt").write_text(signed["authority"] or "")
    words = [word for file, address in zip(files, signed["addresses"], strict=True) for word in (option, file, address)]
    began = time.monotonic()
    subprocess.run(
        [
            "nsenter",
            f"--target={pid}",
            "--net",
            "curl",
            "-fsS",
            "--noproxy",
            "*",
            "--cacert",
            folder / "ca.crt",
            *words,
        ],
        check=True,
    )
    return time.monotonic() - began


def _scalar(operator: Operator, query: sa.Select[Any]) -> Any:
    with sa.create_engine(operator.database_url, poolclass=sa.NullPool).connect() as connection:
        return connection.scalar(query)


@contextmanager
def _peaks(operator: int) -> Iterator[dict[str, float]]:
    """The most megabytes that were resident in one pod, in the transfer process, and in the operator with that."""

    def watch() -> None:
        while not done.wait(0.1):
            of_pods: dict[str, float] = defaultdict(float)
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    if {"DAG_API", "HOSTNAME"} <= (env := process.environ()).keys():
                        of_pods[env["HOSTNAME"]] += process.memory_info().rss / 1e6
                    elif process.ppid() == operator and "dagwright.server.transfers" in process.cmdline():
                        note("transfer process", process.memory_info().rss / 1e6)
            note("pod", max(of_pods.values(), default=0))
            note("operator", Usage([operator]).megabytes())

    def note(name: str, megabytes: float) -> None:
        peaks[name] = max(peaks[name], round(megabytes))

    peaks, done = defaultdict[str, float](float), Event()
    (thread := Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        thread.join()


if __name__ == "__main__":
    main()
