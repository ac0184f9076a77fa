"""Runs `dagwright` in a Python that has the provider packages."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.runtime.runs import Object, Result
from tests.support.machine import ROOT

PACKAGES = ROOT / ".venv" / os.environ.get("TEST_PROVIDERS", "providers") / "site-packages"
WITH_AIRFLOW = PACKAGES.parent.name == "more-providers"
DAGS = Path(__file__).with_name("dags")
# No client may look for a cloud's metadata service, or report its use.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_DEFAULT_REGION": "us-east-1",
    "NO_GCE_CHECK": "true",
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "false",
}


def environment(**more: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "GOOGLE_"))}
    return inherited | OFFLINE | {"PYTHONPATH": str(PACKAGES)} | more


def dagwright(*arguments: object, cwd: Path | None = None, **env: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "dagwright", *map(str, arguments)]
    return subprocess.run(command, env=environment(**env), cwd=cwd, capture_output=True, text=True)


def compiled(file: Path, *arguments: object) -> Object:
    done = dagwright("compile", file, *arguments)
    assert done.returncode == 0, done.stderr
    manifest: Object = yaml.safe_load(done.stdout)
    return manifest


def run(folder: Path, file: Path, secrets: list[Object], *arguments: object, **env: str) -> Result:
    (folder / "secrets.yaml").write_text(yaml.safe_dump_all(secrets))
    home = {"DAGWRIGHT_HOME": str(folder / "home")}
    done = dagwright("run", file, "secrets.yaml", "-o", "json", *arguments, cwd=folder, **home, **env)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return Result(json.loads(done.stdout)["tasks"], done.stderr, done.stdout)
