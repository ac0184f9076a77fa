"""Tasks that run bash. A `BashOperator` compiles to a `script` task, and uses `execute` only if it needs Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.declaring import DeclarationError, as_list, refuse
from dagwright.sdk.exceptions import FailTask, SkipTask, TaskFailure
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.python import PythonOperator
from dagwright.sdk.references import Reference
from dagwright.sdk.template_text import is_template

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import SharedOptions


def is_value_from(value: object) -> bool:
    """Whether an `env` value is a Kubernetes reference, such as `{"secretKeyRef": ...}`."""
    return isinstance(value, Mapping) and len(value) == 1 and str(next(iter(value))).endswith("Ref")


def run_bash(command: str, env: Mapping[str, Any] | None, cwd: str | None = None) -> tuple[int, str]:
    """Copies the output to the log, and gives the exit code and the last line."""
    import subprocess

    # A reference, such as a `secretKeyRef`, is already in the pod's environment.
    given = {name: str(value) for name, value in (env or {}).items() if not is_value_from(value)}
    line = ""
    with subprocess.Popen(
        ["bash", "-c", command],
        env={**os.environ, **given},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        except BaseException:
            process.terminate()
            raise
    return process.returncode, line.rstrip()


def _result(code: int, last_line: str, skip_codes: Any, processor: Callable[[str], Any] | None) -> Any:
    if code in as_list(skip_codes):
        raise SkipTask(f"bash exited with {code}")
    if code:
        raise TaskFailure(f"bash exited with {code}")
    return processor(last_line) if processor else last_line


class BashOperator(BaseOperator):
    """Runs bash without `-e`. The result is the last line of output, and `env` adds to the pod's environment."""

    runs_without_python = True
    template_fields: Sequence[str] = ("bash_command", "env", "cwd")
    template_ext: Sequence[str] = (".sh", ".bash")
    python_arguments = ("output_processor",)
    runs_python_for = ("success", "failure")

    def __init__(
        self,
        *,
        task_id: str,
        bash_command: str | Reference,
        env: Mapping[str, Any] | None = None,
        append_env: bool = True,
        cwd: str | None = None,
        skip_on_exit_code: int | Sequence[int] | None = 99,
        skip_exit_code: int | None = None,
        output_encoding: str = "utf-8",
        output_processor: Callable[[str], Any] | None = None,
        image: str | None = None,
        **options: Unpack[SharedOptions],
    ) -> None:
        other_encoding = output_encoding.lower() not in ("utf-8", "utf8")
        refuse(task_id, {"output_encoding": (other_encoding, "Pipe the output through iconv")})
        super().__init__(task_id=task_id, **options)
        self.declaration.add_settings(image=image)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.cwd = cwd
        self.skip_on_exit_code = skip_exit_code or skip_on_exit_code
        self.output_processor = output_processor

    def execute(self, context: Any) -> Any:
        ended = run_bash(str(self.bash_command), self.env, self.cwd)
        return _result(*ended, self.skip_on_exit_code, self.output_processor)


class BashFunctionOperator(PythonOperator):
    """`@task.bash`: runs the command that a function returns.

    There is no Jinja in the pod, so the operator renders each `{{ expression }}` of the function's text beforehand.
    """

    template_fields: Sequence[str] = (*PythonOperator.template_fields, "cwd", "expressions")

    def __init__(
        self,
        *,
        cwd: str | None = None,
        append_env: bool = True,
        output_processor: Callable[[str], Any] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.output_processor = output_processor
        self.cwd = cwd
        self._written = _expressions(getattr(self.python_callable, "__code__", None))
        self.expressions = list(self._written)

    def execute(self, context: Any) -> Any:
        command = self.execute_callable(context)
        if not isinstance(command, str) or not command.strip():
            raise FailTask(f"a @task.bash function returns the command to run, and this one returned {command!r}")
        if self._written:
            from dagwright.sdk.injection import TemplateValue, fill_command

            values = dict(zip(self._written, map(str, self.expressions)))
            command = fill_command(command, values, lambda template: TemplateValue(template, values[template]))
        skip_codes = self.declaration.settings.get("skip_on_exit_code", 99)
        return _result(*run_bash(command, None, self.cwd), skip_codes, self.output_processor)


def _expressions(code: Any) -> list[str]:
    """The `{{ expressions }}` in the string constants of a function's code."""
    import re

    texts = [constant for constant in (code.co_consts if code else ()) if is_template(constant)]
    if any(re.search(r"\{%-?\s*(if|for|set|raw)\b", text) for text in texts):
        raise DeclarationError("@task.bash cannot return {% ... %} blocks. Write that logic in Python")
    return sorted({expression for text in texts for expression in re.findall(r"\{\{.*?\}\}", text, re.DOTALL)})
