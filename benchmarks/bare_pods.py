"""The floor: the same pods with no engine, each created the moment that the one before it is known to be done.

A script's end is the container's exit, and a Python task's is its own HTTP report. The pods have the token volume
that Dagwright's have. Nothing is stored, no log is read, and pods are deleted only after the clock has stopped.
"""

import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from queue import SimpleQueue

from benchmarks.contestant import LONGEST, Contestant, watch
from benchmarks.workloads import BARE_PODS, Workload
from tests.support.kube import Object
from tests.support.machine import HOST_IP, unique


class BarePods(Contestant):
    name = BARE_PODS

    def prepare(self, workloads: list[Workload]) -> None:
        reports = self._reports = SimpleQueue[None]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                reports.put(None)
                self.send_response_only(204)
                self.end_headers()

        self._server = self.arena.cleanup.enter_context(ThreadingHTTPServer((HOST_IP, 0), Handler))
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.arena.cleanup.callback(self._server.shutdown)

    def run(self, workload: Workload) -> None:
        ends: Iterator[int | None]
        if workload.language == "python":
            report = f"c = HTTPConnection(*{self._server.server_address!r}); c.request('POST', '/'); c.getresponse()"
            source = f"from http.client import HTTPConnection\n{self.arena.stopwatch.source(workload)}main()\n{report}"
            command, ends = ["python3", "-c", source], (self._reports.get(timeout=LONGEST) for _ in count())
        else:
            command, ends = ["sh", "-ec", "true"], exit_codes(watch(self.kube, "Pod"))
        for batch in [1] * workload.size if workload.chained else [workload.size]:
            for _ in range(batch):
                self.kube.create(self._pod(command))
            for _ in range(batch):
                if code := next(ends):
                    raise RuntimeError(f"a bare pod exited with {code}")

    def settle(self) -> None:
        self.kube.delete("Pod")
        super().settle()

    def _pod(self, command: list[str]) -> Object:
        token = {"serviceAccountToken": {"audience": "dagwright", "path": "token"}}
        mounts = [{"name": "token", "mountPath": "/token"}]
        spec = {
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "containers": [{"name": "main", "image": self.arena.image, "command": command, "volumeMounts": mounts}],
            "volumes": [{"name": "token", "projected": {"sources": [token]}}],
        }
        return {"kind": "Pod", "metadata": {"name": unique("task")}, "spec": spec}


def exit_codes(pods: Iterator[Object]) -> Iterator[int]:
    """Each pod's, as soon as a watch shows it."""
    seen = set()
    for pod in pods:
        for container in pod["status"].get("containerStatuses", []):
            if (end := container["state"].get("terminated")) and pod["metadata"]["name"] not in seen:
                seen.add(pod["metadata"]["name"])
                yield end["exitCode"]
