"""Runs tasks through `dagwright run`. Starting it takes a while, so a test module puts all its tasks in one Dag."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dagwright.resources.base import API_VERSION, VARIABLES_LABEL
from tests.support.machine import eventually

Object = dict[str, Any]


def python(name: str, source: str, kwargs: Object | None = None, **settings: Any) -> Object:
    return {"name": name, "python": {"source": textwrap.dedent(source).lstrip(), "kwargs": kwargs or {}}, **settings}


def dag(*tasks: Object, name: str = "test", **spec: Any) -> Object:
    return {"apiVersion": API_VERSION, "kind": "Dag", "metadata": {"name": name}, "spec": {"tasks": tasks, **spec}}


def secret(name: str, **keys: str) -> Object:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": keys}


def variables(**keys: str) -> Object:
    metadata = {"name": "variables", "labels": {VARIABLES_LABEL: "true"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": keys}


def before_start(folder: Path, code: str) -> Object:
    """A task's `env` that runs this code in its process ahead of the bootstrap, to stand in for another image."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text("import os, sys, time\n" + textwrap.dedent(code))
    return {"PYTHONPATH": str(folder)}


def in_python(folder: Path, program: str) -> Object:
    """A task's `env` that moves its process to another interpreter. STARTED has the clock and the CPU time then."""
    code = f"""
        del os.environ["PYTHONPATH"]
        os.environ["STARTED"] = f"{{time.time()}} {{time.process_time()}}"
        os.execv({program!r}, [{program!r}, *sys.orig_argv[1:]])
    """
    return before_start(folder, code)


@dataclass
class Result:
    tasks: list[Object]
    log: str
    output: str

    def __getitem__(self, name: str) -> Object:
        [task] = [task for task in self.tasks if task["name"] == name]
        return task

    def value(self, name: str) -> Any:
        assert self[name]["state"] == "success", f"{self[name]}\n{self.lines(name)}"
        return self[name]["xcoms"].get("return_value")

    def ending(self, name: str) -> tuple[str, str]:
        return self[name]["state"], self[name]["reason"]

    def lines(self, name: str) -> str:
        return "\n".join(line for line in self.log.splitlines() if name in line)


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    folder: Path

    def read(self, name: str) -> str:
        """Waits until a task has written this file of $FOLDER."""
        path = self.folder / name
        eventually(lambda: (path.exists() and path.read_text()) or self.process.poll() is not None, self._log, 60, 0.02)
        assert path.exists(), self._log()
        return path.read_text()

    def result(self) -> Result:
        code = self.process.wait(240)
        output = (self.folder / "stdout").read_text()
        assert code in (0, 1), self._log()
        assert output, self._log()
        return Result(json.loads(output)["tasks"], self._log(), output)

    def _log(self) -> str:
        return (self.folder / "stderr").read_text()


@contextmanager
def running(folder: Path, *manifests: Object, args: tuple[str, ...] = ()) -> Iterator[Running]:
    """Every task of the first manifest has `folder` in $FOLDER."""
    defaults = manifests[0]["spec"].setdefault("defaults", {})
    defaults["env"] = {**defaults.get("env", {}), "FOLDER": str(folder)}
    file = folder / "dag.yaml"
    file.write_text("\n---\n".join(json.dumps(manifest, ensure_ascii=False) for manifest in manifests))
    command = [sys.executable, "-m", "dagwright", "run", str(file), "-o", "json", *args]
    env = os.environ | {"DAGWRIGHT_HOME": str(folder / "home")}
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=env, cwd=folder)
    try:
        yield Running(process, folder)
    finally:
        process.terminate()
        process.wait()


def run(folder: Path, *manifests: Object, args: tuple[str, ...] = ()) -> Result:
    with running(folder, *manifests, args=args) as started:
        return started.result()
