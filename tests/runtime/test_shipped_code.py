"""The files that a pod fetches are enough by themselves, in every Python that an image may have."""

import marshal
import subprocess

from dagwright.server.runtime_code import runtime_code

NEED_SQLALCHEMY = {"dagwright.runtime.binding", "dagwright.runtime.databases", "dagwright.runtime.sql"}
NEED_PACKAGES = {*NEED_SQLALCHEMY, "dagwright.airflow.object_storage"}


def test_every_module_and_airflow_name_loads_from_the_shipped_files_alone(tmp_path, pythons):
    modules = set()
    for name, content in marshal.loads(runtime_code(None)).items():
        if content is None:
            (tmp_path / name).mkdir()
        else:
            (tmp_path / name).write_bytes(content)
            modules.add(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."))
    code = f"""
import importlib, sys
sys.path.insert(0, {str(tmp_path)!r})
for module in {sorted(modules - NEED_PACKAGES)}:
    importlib.import_module(module)
from dagwright.airflow import environment, names
environment.install_import_hooks()
for module, members in names.MODULES.items():
    for member in set(members) - names.NEED_PACKAGES:
        getattr(importlib.import_module(module), member)
"""
    for python in pythons:
        ended = subprocess.run([python, "-I", "-B", "-c", code], capture_output=True, text=True)
        assert (ended.returncode, ended.stderr) == (0, "")
