"""Judging a case: Airflow must do what the file expects, and Dagwright what Airflow does, but for known differences."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from conformance.cases import HERE, Case
from conformance.workers.serving import Result

ABSENT = "nothing"


class Difference(BaseModel):
    """An entry of differences.toml. `*` in a pattern stands for any text."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cases: tuple[str, ...]
    at: tuple[str, ...]
    reason: str
    airflow: tuple[int, ...] = (2, 3)

    def covers(self, case: Case, version: int, path: str) -> bool:
        return version in self.airflow and matches(self.cases, case.name) and matches(self.at, path)


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    known: set[Difference] = field(default_factory=set)


def known_differences() -> list[Difference]:
    entries = tomllib.loads((HERE / "differences.toml").read_text(encoding="utf-8")).get("difference", [])
    return [Difference(**entry) for entry in entries]


def matches(patterns: tuple[str, ...], text: str) -> bool:
    return any(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text) for pattern in patterns)


def check_airflow(case: Case, result: Result) -> list[str]:
    """Where the file is wrong about Airflow."""
    if "crashed" in result or ("rejected" in result and "rejected" not in case.expect):
        return [f"Airflow: {result.get('crashed') or result['error']}"]
    seen = _paths(result)
    expected = {path: '"success"' for path in seen if path.startswith("state.")} | _paths(case.expect)
    return [
        f"{path}: the file expects {value}, and Airflow gives {seen.get(path, ABSENT)}"
        for path, value in expected.items()
        if seen.get(path) != value
    ]


def compare(case: Case, version: int, airflow: Result, dagwright: Result, known: list[Difference]) -> Verdict:
    if "crashed" in dagwright:
        return Verdict([f"Dagwright: {dagwright['crashed']}"])
    error = dagwright.get("error", "").strip()
    if case.refused:
        problem = f'Dagwright should refuse it with "{case.refused}", and ' + (f"says: {error}" if error else "runs it")
        return Verdict([] if case.refused in error else [problem])
    if error and "rejected" not in airflow:
        return Verdict([f"Dagwright refuses it: {error}"])
    theirs, ours = _paths(airflow), _paths(dagwright)
    # Each system adds labels, variables and more to a pod, so only the fields that the file names count.
    paths = _paths(case.expect).keys() if case.look == "pods" else (theirs.keys() | ours.keys()) - {"error"}
    verdict = Verdict()
    for path in sorted(path for path in paths if theirs.get(path) != ours.get(path)):
        if entry := next((each for each in known if each.covers(case, version, path)), None):
            verdict.known.add(entry)
        else:
            values = f"Airflow gives {theirs.get(path, ABSENT):.300}, and Dagwright {ours.get(path, ABSENT):.300}"
            verdict.problems.append(f"{path}: {values}")
    return verdict


def _paths(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Each value as JSON, so that `1`, `1.0` and `true` differ, under a path such as `xcom.load.return_value`."""
    found: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict) and value:
            found |= _paths(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return found
