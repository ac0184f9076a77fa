"""One attempt of a task that runs under the runtime: claim it, run it, report its end.

None of the user's code is loaded before the claim is granted. The process exits 0 only once the operator has accepted
its report, and reports nothing after SIGTERM. The log is flushed before the report, on which the pod may be removed.
"""

from __future__ import annotations

import os
import sys

from dagwright.runtime import logs, masking, values
from dagwright.runtime.api import Api
from dagwright.runtime.context import Context
from dagwright.runtime.instances import task_names
from dagwright.runtime.interruption import EXIT_CODE, Interrupted, Interruption
from dagwright.runtime.job import Job
from dagwright.runtime.relay import Output, fork_task
from dagwright.runtime.stores import download, with_stored_files, within_limit
from dagwright.sdk.context import set_current_context
from dagwright.sdk.exceptions import NotReady, Refused, SkipTask
from dagwright.sdk.output_lines import OutputLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from socket import socket
    from typing import Any, NoReturn

# What tasks commonly import, loaded while a prestarted pod has nothing else to do.
_WARM = (
    "asyncio",
    "dataclasses",
    "logging",
    "typing",
    "pendulum",
    "dagwright.runtime.python",
    "dagwright.runtime.declared",
    "dagwright.runtime.objects",
    "dagwright.runtime.state_stores",
    "dagwright.runtime.variables",
)


def main(connect: Callable[[], socket], link: socket, home: str) -> NoReturn:
    """Called by the bootstrap, which has fetched the runtime over the connection `link` and unpacked it in `home`."""
    if role := os.environ.get("DAG_HELPER"):
        from dagwright.runtime.artifacts.declared import help_with

        help_with(Api(connect, link), role)
        sys.exit()
    output = fork_task(after_fork=link.close, before_exit=lambda: _remove(home))
    logs.show_logging()
    interruption = Interruption()
    try:
        sys.exit(_attempt(Api(connect, link), home, interruption, output))
    except Refused as refusal:
        sys.exit(f"dagwright: {refusal.reason}: {refusal}")
    finally:
        if interruption.happened:
            output.flush()
            # An ordinary exit would wait for the task's threads.
            os._exit(EXIT_CODE)


def _attempt(api: Api, home: str, interruption: Interruption, output: Output) -> int:
    work = _claim(api)
    os.environ.update(work["env"])
    if work["secretEnv"] or any(name.startswith((masking.COPY_PREFIX, "DAG_CONN_")) for name in os.environ):
        from dagwright.runtime.finding_secrets import add_environment

        add_environment(work["secretEnv"])
    process = os.getpid()
    try:
        report = _run(api, work, home)
    except SkipTask as skip:
        print(f"Skipped: {skip}")
        report = {"outcome": "skipped", "message": masking.mask(str(skip))[:1000]}
    except NotReady as why:
        report = {"outcome": "again", "message": masking.mask(str(why))[:300]}
    except Interrupted:
        raise
    except SystemExit as exit_request:
        if isinstance(exit_request.code, int) and exit_request.code % 256:
            return exit_request.code
        report = _failure(exit_request) if exit_request.code else _success_by_exit(api, work["outputs"])
    except BaseException as error:
        report = _failure(error)

    if os.getpid() != process:
        return 1  # A forked child that ran on past the task's function does not speak for the task.
    output.flush()
    if interruption.happened:
        return EXIT_CODE
    try:
        api.post("/runtime/finish", report)
    except Refused as refusal:
        if report["outcome"] != "success" or refusal.reason in ("NotLive", "Unauthorized", "Unavailable"):
            raise
        report = _failure(refusal)
        api.post("/runtime/finish", report)
    return 1 if report["outcome"] in ("failed", "fatal") else 0


def _claim(api: Api) -> dict[str, Any]:
    """Waits until the task is due, and returns the operator's description of the work."""
    if os.environ.get("DAG_PRESTARTED"):
        _warm_up()
    # With the nonce, the operator can tell a retried claim from the claim of a second process.
    claim = {"nonce": os.urandom(16).hex()}
    work = None
    while work is None:
        work = api.post("/runtime/claim", claim)
    return dict(work)


def _warm_up() -> None:
    import contextlib

    for name in _WARM:
        with contextlib.suppress(ImportError):
            __import__(name)


def _run(api: Api, work: dict[str, Any], home: str) -> dict[str, Any]:
    """Runs the task's code, and returns the report of its success."""
    context = Context(api, work)
    set_current_context(context)
    values.downloaders.append(lambda reference: download(api, reference))
    if work["hasInputs"] or work["outputs"]:
        from dagwright.runtime.artifacts import declared
    if work["hasInputs"]:
        declared.fetch_inputs(api)
    value = Job(api, work, context, home).run()

    done = work["sensor"] and work["pollsItself"]
    if work["sensor"] and hasattr(value, "is_done") and hasattr(value, "xcom_value"):
        if not value.is_done:
            raise NotReady
        value, done = value.xcom_value, True
    elif work["sensor"] and not done and not value:
        raise NotReady

    data = with_stored_files(api, _returned(values.as_airflow_keeps(value, context.airflow), work))
    if work["outputs"]:
        declared.store_outputs(api, work["outputs"])
    if isinstance(value, OutputLine) and len(values.to_json(data)) > work["limit"]:
        data = values.LOST_LINE
    within_limit(data, work["limit"], "the return value")
    ti = context.ti
    if ti.sensitive:
        masking.add(data)
    report = {"outcome": "success", "value": data, "done": done, "skips": ti.skips, "sensitive": ti.sensitive}
    return report | _asset_updates(work, context)


def _success_by_exit(api: Api, outputs: list[str]) -> dict[str, Any]:
    try:
        if outputs:
            from dagwright.runtime.artifacts.declared import store_outputs

            store_outputs(api, outputs)
    except Refused as refusal:
        return _failure(refusal)
    return {"outcome": "success", "done": True}


def _asset_updates(work: dict[str, Any], context: Context) -> dict[str, Any]:
    if not (work["outlets"] or getattr(context["task"], "outlets", None) or context.was_read("outlet_events")):
        return {}
    return {"asset_updates": context["outlet_events"].updates(context["task"])}


def _returned(value: Any, work: dict[str, Any]) -> Any:
    """The return value as JSON from which the engine can read the task's decision, if it makes one."""
    if work["branch"]:
        return value if value is None or isinstance(value, str) else values.encode(task_names(value))
    if work["shortCircuit"] and not value:
        # An empty tuple, or a Decimal of zero, is an object once it is encoded.
        return value if value is None or isinstance(value, (str, int, float, list, dict)) else False
    if work["keepsValue"]:
        data = values.encode(value)
        if work["multipleOutputs"] and isinstance(data, dict) and values.TAG in data:
            message = f"multipleOutputs needs a dict whose keys are text, and this {type(value).__name__} is not one"
            raise Refused("InvalidXCom", message)
        return data
    # A value that is not stored need not be one that could be.
    return (value if isinstance(value, str) else bool(value)) if work["shortCircuit"] or work["sensor"] else None


def _failure(error: BaseException) -> dict[str, Any]:
    from dagwright.runtime.failures import report_failure

    return report_failure(error)


def _remove(home: str) -> None:
    # Not `shutil.rmtree`, whose import takes longer than the work.
    for directory, _, names in os.walk(home, topdown=False):
        for name in names:
            os.unlink(os.path.join(directory, name))
        os.rmdir(directory)
