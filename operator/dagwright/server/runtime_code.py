"""The files that a pod's bootstrap fetches and unpacks."""

import functools
import importlib.util
import marshal
import sys
from importlib.machinery import SourceFileLoader
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import dagwright

_PACKAGE = Path(dagwright.__file__).parent
# All of these must run on Python 3.9, which is why pyproject.toml lists them for ruff too.
_SHIPPED = ("airflow/*.py", "runtime/**/*.py", "sdk/**/*.py", "shell/**/*.py")
# The runtime reads its source, and hands that to another interpreter.
_FOR_ANY_PYTHON = "airflow/interpreter_program.py"
_ARCHIVE = "modules.zip"
# The header of a .pyc file that is used without a look at its source (PEP 552).
_UNCHECKED = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
# Every Python 3 reads this version of the format.
_MARSHAL_VERSION = 3


def runtime_code(cache_tag: str | None) -> bytes:
    """The runtime's files, marshalled. They are bytecode if the pod has the operator's version of Python."""
    return _bundle(compiled=cache_tag == sys.implementation.cache_tag)


@functools.cache
def _bundle(compiled: bool) -> bytes:
    """A marshalled dict from path to content. A directory has None, and comes before what is in it.

    The modules are in one archive, since writing and removing a file for each takes a pod longer than importing them.
    """
    package = (_PACKAGE / "__init__.py").read_bytes() + f"__path__[0] += '/{_ARCHIVE}'\n".encode()
    files = {"dagwright": None, "dagwright/__init__.py": package, f"dagwright/{_ARCHIVE}": _archive(compiled)}
    if compiled:
        files["dagwright/__pycache__"] = None
        code = compile(package, "__init__.py", "exec", dont_inherit=True)
        files[f"dagwright/__pycache__/__init__.{sys.implementation.cache_tag}.pyc"] = _UNCHECKED + marshal.dumps(code)
    return marshal.dumps(files, _MARSHAL_VERSION)


def _archive(compiled: bool) -> bytes:
    with ZipFile(content := BytesIO(), "w") as archive:
        for source in sorted(source for pattern in _SHIPPED for source in _PACKAGE.glob(pattern)):
            name = source.relative_to(_PACKAGE).as_posix()
            if compiled:
                code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
                archive.writestr(f"{name}c", _UNCHECKED + marshal.dumps(code))
            if not compiled or name == _FOR_ANY_PYTHON:
                archive.writestr(name, source.read_bytes())
    return content.getvalue()
