"""The files that a pod's bootstrap fetches and unpacks."""

import functools
import importlib.util
import marshal
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

import dagwright

_PACKAGE = Path(dagwright.__file__).parent
# All of these must run on Python 3.9, which is why pyproject.toml lists them for ruff too.
_SHIPPED = ("__init__.py", "airflow/*.py", "runtime/**/*.py", "sdk/**/*.py", "shell/**/*.py")
# The header of a .pyc file that is used without a look at its source (PEP 552).
_UNCHECKED = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
# Every Python 3 reads this version of the format.
_MARSHAL_VERSION = 3


def runtime_code(cache_tag: str | None) -> bytes:
    """The runtime's files, marshalled. They include bytecode if the pod has the operator's version of Python."""
    return _bundle(compiled=cache_tag == sys.implementation.cache_tag)


@functools.cache
def _bundle(compiled: bool) -> bytes:
    """A marshalled dict from path to content. A directory has None, and comes before what is in it."""
    sources = [source for pattern in _SHIPPED for source in _PACKAGE.glob(pattern)]
    files: dict[Path, bytes | None] = {}
    for source in sources:
        path = source.relative_to(_PACKAGE.parent)
        files[path] = source.read_bytes()
        if compiled:
            cached = path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc"
            files[cached] = _UNCHECKED + marshal.dumps(SourceFileLoader(path.stem, str(source)).get_code(path.stem))
    files |= {directory: None for path in files for directory in path.parents[:-1]}
    return marshal.dumps({path.as_posix(): files[path] for path in sorted(files)}, _MARSHAL_VERSION)
