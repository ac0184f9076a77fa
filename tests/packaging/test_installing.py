"""Dagwright installed outside the checkout. It borrows this environment's dependencies, so no registry is needed."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import requests

from tests.support.machine import ROOT, program, run


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A repository of the work tree as it is now, less what Git ignores."""
    shutil.copytree(ROOT / "operator", folder / "operator", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = (program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false")
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*git, *words)
    return f"git+{folder.as_uri()}"


def install(source, folder):
    """Gives the environment's `bin`."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    # The .pth files of a folder that is added in this way are not read, so the checkout stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--no-config", "--no-cache", "--no-index", "--no-deps", "--no-build-isolation")
    run(program("uv", Path(sys.executable).parent), "pip", "install", "--python", folder, *options, source)
    found = run(folder / "bin/python", "-I", "-c", "import dagwright; print(dagwright.__file__)").stdout
    assert Path(found).is_relative_to(packages)
    return folder / "bin"


@pytest.mark.parametrize(("make", "starter"), [(wheel, "first.py"), (git_url, "first.yaml")])
def test_init_run_and_ui_work(tmp_path, make, starter):
    programs = install(make(tmp_path / "source"), tmp_path / "environment")
    options = {"cwd": tmp_path, "env": os.environ | {"DAGWRIGHT_HOME": str(tmp_path / "home")}, "text": True}

    subprocess.run([programs / "kubectl-dag", "init", starter], check=True, **options)
    ran = subprocess.run([programs / "dagwright", "run", starter, "-p", "region=us"], capture_output=True, **options)
    assert ran.returncode == 0, ran.stderr
    assert "[report] 42 orders on 20" in ran.stderr

    with subprocess.Popen([programs / "dagwright", "ui", "--local"], stdout=subprocess.PIPE, **options) as ui:
        try:
            address = ui.stdout.readline().strip()
            name = ran.stdout.split()[0]
            assert "report" in requests.get(f"{address}run", params={"run": name}, timeout=30).text
            assert requests.get(f"{address}static/theme.css", timeout=30).ok
        finally:
            ui.terminate()


def test_an_install_brings_every_package_that_the_source_imports():
    """Borrowed dependencies would hide one that only the tests' own bring along."""
    sources = (ast.parse(path.read_bytes()) for path in (ROOT / "operator").rglob("*.py"))
    imported = set()
    for node in (node for tree in sources for node in ast.walk(tree)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {alias.name for alias in node.names} if isinstance(node, ast.Import) else {node.module}
    # A project that uses ObjectStoragePath brings upath itself.
    packages = {name.partition(".")[0] for name in imported} - {*sys.stdlib_module_names, "dagwright", "upath"}
    locked = set(re.findall(r"^([\w.-]+)==", (ROOT / "requirements/runtime.txt").read_text(), re.MULTILINE))
    providers = packages_distributions()
    missing = [name for name in packages if not locked & {each.lower().replace("_", "-") for each in providers[name]}]
    assert missing == []
