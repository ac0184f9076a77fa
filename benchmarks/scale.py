"""How the operator's CPU and memory grow with size. The API server is real, and the kubelet is simulated."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import requests
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.contestant import Arena, watch
from benchmarks.kubelet import SimulatedKubelet
from benchmarks.usage import Usage
from dagwright.resources.values import format_time
from tests.support.kube import Object
from tests.support.machine import eventually, unique
from tests.support.operator import Operator

Figures = Iterator[tuple[str, float]]
_LONGEST = 3600
_IDLE_SECONDS = 62
_TASK = {"script": "true"}


class Bench:
    """A fresh operator, on SQLite, in a namespace of its own."""

    def __init__(self, arena: Arena, kubelet: SimulatedKubelet) -> None:
        self.kube, self.kubelet = arena.namespace(), kubelet
        self.database = arena.folder / f"{self.kube.namespace}.db"
        settings = {"pods": {"template": kubelet.pod_template}}
        self.operator = Operator(
            self.kube, arena.namespace().namespace, arena.folder, f"sqlite:///{self.database}", settings
        )
        arena.cleanup.callback(self.operator.kill)
        self.operator.start()

    @property
    def usage(self) -> Usage:
        assert self.operator.process
        return Usage([self.operator.process.pid])

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(requests.get(f"{self.operator.url}/metrics", timeout=60).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def wait_for_runs(self, count: float) -> None:
        every = 3 if count < 500 else 15  # A scrape costs more with many runs, and Prometheus asks no more often.
        eventually(
            lambda: self.metric("dagwright_runs_finished_total") >= count, "the runs' end", _LONGEST, every=every
        )
        assert self.metric("dagwright_runs_finished_total", phase="Succeeded") >= count

    def wait_for_counts(self, run: str, state: str, count: int) -> None:
        self.kube.wait_for(
            "DagRun", run, lambda found: found["status"].get("counts", {}).get(state, 0) >= count, _LONGEST
        )

    def cpu_per_task(self, dag: str, tasks: list[Object], runs: int, size: int, **spec: object) -> float:
        """In milliseconds, from applying the Dag until its last pod has gone."""
        spec["description"] = unique("version")  # So that it is checked each time.
        finished, before = self.metric("dagwright_runs_finished_total"), self.usage.cpu_seconds()
        self.kube.dag(dag, *tasks, **spec)
        in_parallel(lambda _: self.kube.trigger(dag), runs)
        self.wait_for_runs(finished + runs)
        eventually(lambda: not self.kube.list("Pod"), "pods to be removed", _LONGEST, every=2)
        return 1000 * (self.usage.cpu_seconds() - before) / size

    def idle_share(self) -> float:
        """In percent of a core, over two resyncs."""
        time.sleep(5)
        before = self.usage.cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        return 100 * (self.usage.cpu_seconds() - before) / _IDLE_SECONDS


def in_parallel(call: Callable[[int], object], times: int) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(times)))


def mapped_task(size: int, task: Object = _TASK) -> Object:
    return {"name": "each", "expand": {"n": f"{{{{ range({size}) | list }}}}"}, **task}


def as_mapped(bench: Bench, size: int) -> float:
    return bench.cpu_per_task(f"mapped-{size}", [mapped_task(size)], 1, size)


def as_runs(bench: Bench, size: int) -> float:
    tasks = [{"name": f"t{index}", "dependsOn": [f"t{index - 1}"] * bool(index), **_TASK} for index in range(10)]
    return bench.cpu_per_task(f"runs-{size}", tasks, size // 10, size, maxActiveRuns=1000)


def as_dense(bench: Bench, size: int) -> float:
    """Layers of ten tasks, each after all ten of the layer before, in Dags of up to 2,500 tasks."""
    runs = math.ceil(size / 2500)
    layers = [[f"t{layer}-{place}" for place in range(10)] for layer in range(size // runs // 10)]
    tasks = [
        {"name": name, "dependsOn": layers[depth - 1] * bool(depth), **_TASK}
        for depth, layer in enumerate(layers)
        for name in layer
    ]
    return bench.cpu_per_task(f"dense-{size}", tasks, runs, runs * len(tasks))


def growth(shape: Callable[[Bench, int], float]) -> Callable[[Bench, int], Figures]:
    def compare(bench: Bench, size: int) -> Figures:
        shape(bench, 20)  # The first tasks pay for imports and compiled statements.
        small, large = median(shape(bench, 100) for _ in range(3)), shape(bench, size)
        yield "CPU per task at 100, ms", small
        yield f"CPU per task at {size:,}, ms", large
        yield "ratio", large / small
        yield "memory afterwards, MB", bench.usage.megabytes()

    return compare


def history(bench: Bench, size: int) -> Figures:
    """`size` is scaled by a hundred: the tasks are copies of one run's rows."""
    as_runs(bench, 20)
    empty = as_runs(bench, 300)
    bench.operator.stop()
    copy_runs(bench.database, size * 10)
    bench.operator.start()
    as_runs(bench, 20)
    full = as_runs(bench, 300)
    yield "CPU per task with no history, ms", empty
    yield f"CPU per task with {size * 100:,} tasks in history, ms", full
    yield "ratio", full / empty


def copy_runs(database: Path, copies: int) -> None:
    """Gives the Dag `runs-300` that many more finished runs, with all their rows."""
    changed = {
        "runs": {
            "id": "id - n",
            "uid": "uid || n",
            "name": "name || n",
            "logical_date": "logical_date - n",
            "removed": "1",
        },
        "instances": {"run_id": "run_id - n"},
        "attempts": {"run_id": "run_id - n", "name": "name || n"},
        "logs": {"run_id": "run_id - n", "attempt": "attempt || n"},
    }
    with closing(sqlite3.connect(database)) as connection, connection:
        (model,) = connection.execute("SELECT min(id) FROM runs WHERE dag = 'runs-300'").fetchone()
        numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 << 30 UNION ALL SELECT n + 1 FROM numbers LIMIT :copies)"
        for table, changes in changed.items():
            columns = ", ".join(
                changes.get(row[1], row[1]) for row in connection.execute(f"PRAGMA table_info({table})")
            )
            key = "id" if table == "runs" else "run_id"
            copy = f"INSERT INTO {table} {numbers} SELECT {columns} FROM numbers, {table} WHERE {key} = :model"
            connection.execute(copy, {"copies": copies, "model": model})


def waiting(bench: Bench, size: int) -> Figures:
    yield "memory when idle, MB", bench.usage.megabytes()
    bench.kube.dag("waiting", mapped_task(size, {"wait": {"duration": "1d"}}))
    bench.wait_for_counts(bench.kube.trigger("waiting"), "waiting", size)
    yield f"CPU with {size:,} tasks waiting, % of a core", bench.idle_share()
    yield "their pods", len(bench.kube.list("Pod"))


def resources(bench: Bench, size: int) -> Figures:
    """Each task waits for a suspended Job, with a condition of its own. `size` is scaled by a tenth."""
    count, kube = size // 10, bench.kube
    kube.allow("default", "batch", "jobs", "create get list watch delete")
    pod = {"restartPolicy": "Never", "containers": [{"name": "work", "image": "none"}]}
    manifest = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"suspend": True, "template": {"spec": pod}}}
    settings = {"manifest": manifest, "success": "{{ resource.status.succeeded }}"}
    kube.dag("resources", mapped_task(count, {"resource": settings}))
    bench.wait_for_counts(run := kube.trigger("resources"), "running", count)
    eventually(lambda: all(job["status"].get("conditions") for job in kube.list("Job")), "the Jobs", _LONGEST, every=3)
    yield f"CPU with {count:,} resource tasks waiting, % of a core", bench.idle_share()
    yield "memory, MB", bench.usage.megabytes()
    yield "their pods", len(kube.list("Pod"))
    kube.patch("DagRun", run, {"spec": {"cancel": True}})
    kube.finished(run, _LONGEST)
    yield "Jobs left after a cancel", len(kube.list("Job"))


def pending(bench: Bench, size: int) -> Figures:
    bench.kube.dag("pending", mapped_task(5 * size, {"pool": "closed", **_TASK}))
    bench.wait_for_counts(bench.kube.trigger("pending"), "queued", 5 * size)
    yield f"memory with {5 * size:,} tasks queued, MB", bench.usage.megabytes()


def restart(bench: Bench, size: int) -> Figures:
    """A hundred tasks have running pods, and the rest are queued. Room for one more is made in the outage."""
    bench.kubelet.holding = True
    bench.kube.apply({"kind": "Pool", "metadata": {"name": "some"}, "spec": {"slots": 100}})
    bench.kube.dag("busy", mapped_task(100, {"pool": "some", **_TASK}), maxActiveRuns=1000)
    runs = [bench.kube.trigger("busy") for _ in range(size // 100)]
    bench.wait_for_counts(runs[-1], "queued", 100)
    eventually(lambda: len(bench.kube.list("Pod", fields="status.phase=Running")) == 100, "the pods", _LONGEST, every=2)
    bench.operator.kill()
    bench.kube.patch("Pool", "some", {"spec": {"slots": 101}})
    began = time.perf_counter()
    bench.operator.start(wait=False)
    eventually(lambda: bench.kubelet.last_pod_at > began, "a new pod", _LONGEST)
    bench.kubelet.holding = False
    yield f"from a restart with {size:,} tasks in progress to the next pod, s", bench.kubelet.last_pod_at - began


def schedules(bench: Bench, size: int) -> Figures:
    """`size` is scaled by a tenth."""
    count, nothing = size // 10, {"name": "nothing", "empty": True}
    hour = (datetime.now(UTC).hour + 12) % 24
    in_parallel(lambda n: bench.kube.dag(f"daily-{n}", nothing, schedule={"cron": f"{n % 60} {hour} * * *"}), count)
    eventually(
        lambda: all(dag["status"].get("nextRun") for dag in bench.kube.list("Dag")), "the Dags", _LONGEST, every=5
    )
    yield f"CPU with {count:,} scheduled Dags, % of a core", bench.idle_share()
    yield "memory, MB", bench.usage.megabytes()
    start, lags = math.ceil(time.time()) + 3, []
    bench.kube.dag("tick", nothing, schedule={"every": "3s", "start": format_time(start), "window": "instant"})
    seen: set[str] = set()
    for run in watch(bench.kube, "DagRun"):
        if run["metadata"]["name"] not in seen:
            seen.add(run["metadata"]["name"])
            lags.append(1000 * (time.time() - datetime.fromisoformat(run["spec"]["logicalDate"]).timestamp()))
        if len(lags) == 9:
            break
    yield "from a tick to its DagRun reaching a watcher, median, ms", median(lags)
    yield "slowest of 9, ms", max(lags)


def catch_up(bench: Bench, size: int) -> Figures:
    """Memory after a hundred runs of each backlog. `size` is scaled by ten."""
    for done, backlog in enumerate((100, 10 * size), start=1):
        start = datetime.now(UTC) - timedelta(hours=backlog, minutes=1)
        schedule = {"every": "1h", "start": format_time(start.timestamp()), "catchup": True}
        bench.kube.dag(f"behind-{backlog}", {"name": "nothing", "empty": True}, schedule=schedule)
        bench.wait_for_runs(100 * done)
        yield f"memory while catching up on {backlog:,} intervals, MB", bench.usage.megabytes()


ROWS = {
    "mapped": growth(as_mapped),
    "runs": growth(as_runs),
    "dense": growth(as_dense),
    "history": history,
    "waiting": waiting,
    "resources": resources,
    "pending": pending,
    "restart": restart,
    "schedules": schedules,
    "catch-up": catch_up,
}


def measure(row: str, size: int) -> Figures:
    with ExitStack() as cleanup:
        arena = Arena.enter(cleanup, image="")
        yield from ROWS[row](Bench(arena, SimulatedKubelet(arena)), size)
