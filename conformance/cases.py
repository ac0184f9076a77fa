"""The cases: Airflow files, each with a header that says what it covers, what it needs and what must happen."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

HERE = Path(__file__).parent
_HEADER = re.compile(r"^# /// conformance\n((?:#.*\n)+?)# ///$", re.MULTILINE)


class Run(BaseModel):
    """A run that is triggered by hand, once the one before it has ended."""

    model_config = ConfigDict(extra="forbid")

    dag: str = "case"
    date: str = "2026-03-04T06:30:00+00:00"
    conf: dict[str, Any] = {}


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: Path
    row: str
    """A key of rows.toml."""
    airflow: list[Literal[2, 3]] = Field(min_length=1)
    look: Literal["runs", "pods", "schedule"] = "runs"
    """What is observed: the runs, the pods that the tasks would get, or the first runs that the schedule would make."""
    runs: list[Run] = [Run()]
    expect: dict[str, Any] = {}
    """What Airflow must give. A task whose state is not here must succeed."""
    refused: str = ""
    """Airflow runs the file, and Dagwright must refuse it with an error that has this text."""
    providers: bool = False
    """Dagwright runs with providers' packages installed. Otherwise it has those of its default image."""
    assets: bool = False
    """Updates of assets start runs."""
    variables: dict[str, str] = {}
    env: dict[str, str] = {}
    connections: dict[str, str] = {}
    """URIs by id. `$postgres`, `$http`, `$smtp` and `$folder` are filled in, here and in `env`."""
    files: dict[str, str] = {}
    """Further files in the DAG's folder."""
    settings: dict[str, Any] = {}
    """Further keys of dagwright.toml."""

    @property
    def name(self) -> str:
        return self.path.stem


def read_case(path: Path) -> Case:
    header = _HEADER.search(path.read_text(encoding="utf-8"))
    if header is None:
        raise ValueError(f"{path} has no header between `# /// conformance` and `# ///`")
    try:
        return Case(path=path, **tomllib.loads(re.sub(r"(?m)^# ?", "", header[1])))
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise ValueError(f"{path}: {error}") from None


def all_cases() -> list[Case]:
    return [read_case(path) for path in sorted((HERE / "cases").glob("*.py"))]


def rows() -> dict[str, str]:
    """For each name that cases use, how its row of docs/airflow.md begins."""
    return tomllib.loads((HERE / "rows.toml").read_text(encoding="utf-8"))
