"""The compiler's subprocess. It reads a JSON request per line, and answers each with a line of JSON and an exit code.

Each file is imported in a fork, so that files cannot affect each other and the compiler is loaded only once. Whatever
the user's file prints goes to standard error.
"""

import gc
import json
import os
import signal
import sys
import traceback
from datetime import timedelta
from pathlib import Path
from typing import Any, NoReturn, TextIO

from dagwright.airflow.imports import used_by_file
from dagwright.manifests.compiler.dags import compile_dags
from dagwright.manifests.compiler.files import Project, is_users, read_text
from dagwright.manifests.compiler.job import SECONDS, Job
from dagwright.manifests.compiler.sources import Sources
from dagwright.manifests.compiler.top_level.placeholders import refusals
from dagwright.manifests.compiler.top_level.reads import Reads
from dagwright.manifests.settings import ProjectSettings
from dagwright.runtime.declared import import_dag_file
from dagwright.sdk.dags import DAG
from dagwright.sdk.declaring import DeclarationError, Origin, UnsupportedName, declared_dags


def compile_request(request: dict[str, Any]) -> dict[str, Any]:
    path = Path(request["path"])
    settings = ProjectSettings.model_validate(request["settings"])
    project = Project(path, settings.import_roots, map(Path, request["roots"]))
    reads = Reads(settings)
    reads.install()
    try:
        with project.recording_reads():
            module = import_dag_file(str(path), providers_sql=settings.image is not None)
        project.collect()
    except (Exception, SystemExit) as error:
        # The error may well come from a value that is missing.
        return {"errors": reads.environment.errors() or _errors(error, path)}
    if errors := [*reads.environment.errors(), *(_explain(error, path) for error in refusals[:1])]:
        return {"errors": errors}
    job = Job(project, settings, reads, _airflow_version(settings.airflow))
    named = {value for value in vars(module).values() if isinstance(value, DAG)}
    own = [dag for dag in declared_dags if dag in named or (dag.auto_register and dag.fileloc == str(path))]
    try:
        dags = compile_dags(own, job)
    except UnsupportedName as error:
        return {"errors": _errors(error, path)}
    job.errors += project.sources.unsupported_uses()
    notes = [(origin, note) for note, origin in job.notes.items()]
    return {"errors": job.errors, "notes": notes, "dags": dags, "may_vary": project.sources.may_vary()}


def _airflow_version(chosen: int | None) -> int | None:
    return chosen or (
        3 if any(name.startswith("airflow.sdk") for name in used_by_file) else 2 if "airflow" in sys.modules else None
    )


def _errors(error: BaseException, path: Path) -> list[tuple[Origin, str]]:
    origin, message = _explain(error, path)
    if not isinstance(error, UnsupportedName):
        return [(origin, message)]
    # The import stopped at the first unsupported name. Scan the source for the others, to report them all at once.
    sources = Sources()
    sources.add(Path(origin.file), read_text(Path(origin.file)))
    return sorted({(origin, message), *sources.unsupported_uses()})


def _explain(error: BaseException, path: Path) -> tuple[Origin, str]:
    """The user's line that caused the error, and a message for it."""
    if isinstance(error, SyntaxError) and error.filename:
        return Origin(error.filename, error.lineno or 1), f"SyntaxError: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if is_users(frame.filename)]
    origin = Origin(users[-1].filename, users[-1].lineno or 1) if users else Origin(str(path), 1)
    if isinstance(error, DeclarationError):
        return origin, str(error)
    if isinstance(error, ModuleNotFoundError):
        return origin, f"{error}. Install it where the file is compiled, or import it inside the task that needs it"
    return origin, f"{type(error).__name__}: {error}"


def _as_json(value: object) -> object:
    assert isinstance(value, timedelta)
    return {SECONDS: value.total_seconds()}


def _answer(request: dict[str, Any], answers: TextIO) -> NoReturn:
    if request["clock"]:
        import time_machine

        time_machine.travel(request["clock"]).start()
    answers.write(json.dumps(compile_request(request), default=_as_json))
    answers.flush()
    sys.stdout.flush()
    sys.stderr.flush()
    # An ordinary exit would wait for any thread that the user's file has started.
    os._exit(0)


def main() -> None:
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    sys.dont_write_bytecode = True  # It would land among the user's files.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The caller reports it.
    gc.freeze()
    for line in requests:
        if not (child := os.fork()):
            _answer(json.loads(line), answers)
        print(f"\n{os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}", file=answers, flush=True)


main()
