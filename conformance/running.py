"""Giving a case to a worker: its folder and servers, the worker's process, and the cache of Airflow's results."""

import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template
from typing import Any

from conformance.cases import HERE, Case
from conformance.services import Databases, Mailbox, web_server
from conformance.workers.serving import Job, Result

_TIMEOUT = 60
_DECIDE_AIRFLOWS_RESULT = ("probe.py", "workers/results.py", "workers/under_airflow.py", "workers/airflow{version}.py")
_AIRFLOW_SETTINGS = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "AIRFLOW__CORE__ALLOWED_DESERIALIZATION_CLASSES_REGEXP": ".*",
    "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "0",
    "AIRFLOW__DATABASE__LOAD_DEFAULT_CONNECTIONS": "false",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "false",
    "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
    "AIRFLOW__SMTP__SMTP_STARTTLS": "false",
}


class Worker:
    def __init__(self, python: Path, program: str, folder: Path) -> None:
        self._log = folder / "log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "PYTHON"))}
        paths = [HERE.parent, *([HERE.parent / "operator"] if program == "under_dagwright" else [])]
        environment = inherited | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "AIRFLOW_HOME": str(folder)}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, "-P", "-m", f"conformance.workers.{program}"],
                env={**environment, **(_AIRFLOW_SETTINGS if program == "under_airflow" else {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )

    def perform(self, job: Job) -> Result:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        if not select.select([self._process.stdout], [], [], _TIMEOUT)[0]:
            return {"crashed": f"it had not ended after {_TIMEOUT} s"}
        if not self._process.stdout.readline():
            return {"crashed": f"the worker exited:\n{self._log.read_text()[-3000:]}"}
        return dict(json.loads(Path(job["folder"], "result.json").read_text()))

    def close(self) -> None:
        with self._process, suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)


class Runner:
    """Safe to use from several threads. Workers start when they are needed, and last as long as `stack`."""

    def __init__(self, stack: ExitStack, cache: Path, airflows: dict[int, Path], python: Path) -> None:
        """`airflows` are the environments of Airflow's versions, and `python` is Dagwright's."""
        self._stack, self._cache, self._airflows, self._python = stack, cache, airflows, python
        self._homes = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="conformance-")))
        self._databases = Databases(stack)
        self._idle: dict[tuple[Path, str], list[Worker]] = defaultdict(list)
        self._packages = {version: _packages(environment) for version, environment in airflows.items()}
        # A second worker would spend longer on importing Airflow than it saves.
        self._airflow_locks = {version: threading.Lock() for version in airflows}

    def under_airflow(self, case: Case, version: int) -> Result:
        sources = [case.path, *(HERE / name.format(version=version) for name in _DECIDE_AIRFLOWS_RESULT)]
        setup = [self._packages[version], json.dumps(_AIRFLOW_SETTINGS).encode()]
        digest = hashlib.sha256(b"\0".join([*setup, *map(Path.read_bytes, sources)]))
        stored = self._cache / "results" / f"{digest.hexdigest()}.json"
        if stored.exists():
            return dict(json.loads(stored.read_text()))
        with self._airflow_locks[version]:
            result = self._run(case, version, self._airflows[version] / "bin/python", "airflow")
        if "crashed" not in result:
            stored.parent.mkdir(exist_ok=True)
            stored.write_text(json.dumps(result))
        return result

    def under_dagwright(self, case: Case, version: int) -> Result:
        return self._run(
            case, version, self._airflows[3] / "bin/python" if case.providers else self._python, "dagwright"
        )

    def folder_of(self, case: Case, version: int) -> Path:
        """Keeps the files and the log of the last run under each, in `airflow` and `dagwright`."""
        return self._cache / "runs" / f"{case.name}-{version}"

    def _run(self, case: Case, version: int, python: Path, system: str) -> Result:
        folder = self.folder_of(case, version) / system
        mailbox = Mailbox()
        with ExitStack() as servers:
            job = _stage(case, version, folder)
            needs = json.dumps([case.connections, case.env])
            places = {"folder": str(folder)}
            if "$postgres" in needs:
                places["postgres"] = self._databases.new()
            if "$http" in needs:
                places["http"] = servers.enter_context(web_server())
            if "$smtp" in needs:
                places["smtp"] = servers.enter_context(mailbox.serving())
                host, port = places["smtp"].split(":")
                if system == "airflow":
                    job["environment"] |= {"AIRFLOW__SMTP__SMTP_HOST": host, "AIRFLOW__SMTP__SMTP_PORT": port}
            for part in ("connections", "env"):
                job[part] = {name: Template(text).safe_substitute(places) for name, text in job[part].items()}
            result = self._perform(python, f"under_{system}", job)
        if notes := {file.name: _lines(file) for file in (folder / "notes").iterdir()}:
            result["note"] = notes
        if mails := sorted(mailbox.mails):
            result["mail"] = {"to": [to for to, _ in mails], "subject": [subject for _, subject in mails]}
        return result

    def _perform(self, python: Path, program: str, job: Job) -> Result:
        idle = self._idle[python, program]
        try:
            worker = idle.pop()
        except IndexError:
            worker = Worker(python, program, Path(tempfile.mkdtemp(dir=self._homes)))
            self._stack.callback(worker.close)
        result = worker.perform(job)
        if "crashed" in result:
            worker.close()
        else:
            idle.append(worker)
        return result


def _stage(case: Case, version: int, folder: Path) -> Job:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "notes").mkdir(parents=True)
    for name, text in {
        **case.files,
        **{path.name: path.read_text() for path in (case.path, HERE / "probe.py")},
    }.items():
        file = folder / "dags" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return case.model_dump(exclude={"path", "expect"}) | {
        "airflow": version,
        "folder": str(folder),
        "file": str(folder / "dags" / case.path.name),
        "pods": list(case.expect.get("pod", ())),
        "environment": {"CONFORMANCE_NOTES": str(folder / "notes")},
    }


def _packages(environment: Path) -> bytes:
    """The names and versions of Airflow's packages there."""
    found = sorted(path.name for path in environment.glob("lib/*/site-packages/apache_airflow*.dist-info"))
    if not found:
        raise FileNotFoundError(f"{environment} is not a virtual environment with Airflow")
    return " ".join(found).encode()


def _lines(file: Path) -> list[Any]:
    return [json.loads(line) for line in file.read_text().splitlines()]
