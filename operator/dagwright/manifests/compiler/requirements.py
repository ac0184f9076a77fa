"""Compiles a task's `requirements`, and the options of Airflow's operators that use another interpreter."""

import re
from typing import Any

from dagwright.airflow.virtualenvs import OtherInterpreterOperator, PythonVirtualenvOperator
from dagwright.manifests.compiler.templating import Templates, plain
from dagwright.sdk.declaring import DeclarationError, as_list
from dagwright.sdk.fields import field_of, leaves
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.references import ParamValue
from dagwright.sdk.template_text import is_template


def requirements_of(task: BaseOperator, templates: Templates) -> list[str]:
    """The lines of a requirements file. An entry that ends in `.txt` names such a file, and stands for its lines."""
    is_own = issubclass(task.operator_class, PythonVirtualenvOperator)
    given = (task.arguments_given if is_own else task.declaration.settings).get("requirements")
    expansion = task.declaration.expansion
    if is_own and expansion and "requirements" in expansion.names and task.operator_class is not type(task):
        raise DeclarationError("requirements are the same for all instances. Give them to partial()")
    entries = [str(plain(entry, "requirements")) for entry in as_list(given)]
    texts = (templates.read(entry) if re.fullmatch(r"[^\s]+\.txt", entry) else entry for entry in entries)
    text = re.sub(r"\\\r?\n\s*", "", "\n".join(texts).replace("\ufeff", ""))
    if is_template(text):
        raise DeclarationError("requirements are fixed when the DAG is compiled, so they cannot be templates")
    return [line for each in text.splitlines() if (line := re.sub(r"(^|\s)#.*", "", each).strip())]


def interpreter_fields(task: BaseOperator) -> dict[str, Any]:
    """The further fields of `python`."""
    if not issubclass(task.operator_class, OtherInterpreterOperator):
        return {}
    for path, value in leaves({name: task.arguments_given.get(name) for name in ("python", "index_urls")}).items():
        if isinstance(value, ParamValue) or (is_template(value) and re.search(r"\b(params|conf)\b", value)):
            raise DeclarationError(
                f"{field_of(path)} chooses the code that runs, and whoever starts a run can set a param to anything. "
                "Give a constant or a variable"
            )
    return {"otherInterpreter": True}


def index_connections(task: BaseOperator) -> list[Any]:
    is_own = issubclass(task.operator_class, PythonVirtualenvOperator)
    return as_list(task.arguments_given.get("index_urls_from_connection_ids")) if is_own else []
