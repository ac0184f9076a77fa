"""Dagwright with its defaults, on SQLite, as a process beside the cluster."""

from benchmarks.contestant import Contestant, watch
from benchmarks.workloads import Workload
from benchmarks.writes import WriteCounter
from dagwright.resources.status import FINISHED, Phase
from tests.support.kube import Object, condition
from tests.support.operator import Operator


class Dagwright(Contestant):
    name = "Dagwright"

    def prepare(self, workloads: list[Workload]) -> None:
        arena = self.arena
        self._writes = WriteCounter(arena, self.kube)
        database_url, settings = f"sqlite:///{arena.folder}/dagwright.db", {"pods": {"image": arena.image}}
        self.operator = Operator(self.kube, arena.namespace().namespace, arena.folder, database_url, settings)
        self.operator.env["KUBECONFIG"] = str(self._writes.kubeconfig)
        arena.cleanup.callback(self.operator.kill)
        process = self.operator.start().process
        assert process
        self.pids = [process.pid]
        for workload in workloads:
            self.kube.dag(workload.name, *(self._task(workload, index) for index in range(workload.size)))
            self.kube.wait_for("Dag", workload.name, lambda dag: condition(dag, "Ready")["status"] == "True")

    def _task(self, workload: Workload, index: int) -> Object:
        task: Object = {"name": f"t{index}", "dependsOn": [f"t{index - 1}"] if workload.chained and index else []}
        if workload.language == "script":
            return task | {"script": "true"}
        return task | {"python": {"source": self.arena.stopwatch.source(workload)}, "prestart": workload.prestart}

    def run(self, workload: Workload) -> None:
        states = watch(self.kube, "DagRun", f"metadata.name={self.kube.trigger(workload.name)}")
        status = next(run["status"] for run in states if run["status"]["phase"] in FINISHED)
        assert status["phase"] == Phase.SUCCEEDED, status

    def counters(self) -> dict[str, float]:
        return super().counters() | self._writes.totals()
