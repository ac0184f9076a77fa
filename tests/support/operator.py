"""`dagwright operator` as a process beside the cluster, which a test can kill, freeze and start again."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import requests

from tests.support.kube import Kube
from tests.support.machine import HOST_IP, eventually, free_port, unique


@dataclass
class Operator:
    """Fields may change between starts. `dataclasses.replace(operator, port=free_port())` gives a second replica."""

    kube: Kube
    """In the namespace that it watches."""
    own_namespace: str
    folder: Path
    database_url: str
    settings: dict[str, Any]
    name: str = field(default_factory=lambda: unique("operator"))
    """Of its Lease and of its key's Secret."""
    port: int = field(default_factory=free_port)
    api_url: str = ""
    """Where pods are sent. By default, to this process."""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)

    @property
    def url(self) -> str:
        return f"http://{HOST_IP}:{self.port}"

    @property
    def log(self) -> str:
        return self._log_file.read_text() if self._log_file.exists() else ""

    @property
    def _log_file(self) -> Path:
        return self.folder / f"operator-{self.port}.log"

    def start(self, wait: bool = True) -> Self:
        config = self.folder / f"settings-{self.port}.json"
        config.write_text(json.dumps(self.settings))
        options = {
            "namespace": self.kube.namespace,
            "own-namespace": self.own_namespace,
            "database-url": self.database_url,
            "listen": f"{HOST_IP}:{self.port}",
            "api-url": self.api_url or self.url,
            "peer-url": self.url,
            "lease": self.name,
            "key-secret": self.name,
            "config": config,
        }
        command = [sys.executable, "-m", "dagwright", "operator", *(f"--{k}={v}" for k, v in options.items())]
        env = os.environ | {"KUBECONFIG": self.kube.kubeconfig} | self.env
        with self._log_file.open("ab") as log:
            process = self.process = subprocess.Popen([*command, *self.args], env=env, stdout=log, stderr=log)
        if wait:
            eventually(lambda: process.poll() is not None or self.is_ready(), lambda: self.log)
            assert process.returncode is None, f"the operator exited with {process.returncode}:\n{self.log}"
        return self

    def is_ready(self) -> bool:
        try:
            return requests.get(f"{self.url}/readyz", timeout=5).ok
        except requests.RequestException:
            return False

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def stop(self) -> None:
        """Asks it to stop, as the kubelet would, and waits."""
        self._end(signal.SIGTERM)

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        # pytest shows this only if the test failed.
        print(self.log[-20_000:])

    def _signal(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def _end(self, number: signal.Signals) -> None:
        self._signal(number)
        if self.process:
            self.process.wait(60)
