"""What the cases import to make things visible. It is copied beside each, and runs under Airflow and Dagwright."""

import json
import os
import traceback
from enum import Enum
from pathlib import Path

from airflow.models import BaseOperator


def note(name, value=True):
    """Records what leaves no XCom, such as a callback's call. Those of one name are compared in order."""
    with _notes_file(name).open("a") as file:
        file.write(json.dumps(shown(value)) + "\n")


def notes(name):
    file = _notes_file(name)
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def _notes_file(name):
    return Path(os.environ["CONFORMANCE_NOTES"], name)


def shown(value):
    """The value as JSON, in which a time or an object is its text."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, dict):
        return {str(key): shown(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [shown(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(shown(item) for item in value)
    return value if value is None or isinstance(value, (str, int, float)) else str(value)


def attributes(holder, names):
    """Reads each by itself, so that a missing one does not hide the others."""
    return {name: shown(getattr(holder, name, "MISSING")) for name in names.split()}


def outcomes(**functions):
    """What each function returns, or "ERROR" if it raises."""

    def outcome(function):
        try:
            return shown(function())
        except Exception:
            traceback.print_exc()
            return "ERROR"

    return {name: outcome(function) for name, function in functions.items()}


def templates(*expressions):
    """Fields for `Render`: each expression as a template, under its own text."""
    return {expression.replace("{", "(").replace("}", ")"): "{{ " + expression + " }}" for expression in expressions}


class Render(BaseOperator):
    """Reports its templates as they were rendered."""

    template_fields = ("fields",)

    def __init__(self, fields, **kwargs):
        super().__init__(**kwargs)
        self.fields = fields

    def execute(self, context):
        context["ti"].xcom_push(key="rendered", value=shown(self.fields))
