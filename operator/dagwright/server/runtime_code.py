"""The files that a pod's bootstrap fetches and unpacks."""

import functools
import importlib.util
import marshal
import sys
from importlib.machinery import SourceFileLoader
from io import BytesIO
from pathlib import Path, PurePosixPath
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
    return _bytecode() if cache_tag == sys.implementation.cache_tag else _sources()


@functools.cache
def _bytecode() -> bytes:
    """The modules are in one archive, since writing and removing a file for each takes longer than importing them."""
    package = (_PACKAGE / "__init__.py").read_bytes() + f"__path__[0] += '/{_ARCHIVE}'\n".encode()
    code = compile(package, "__init__.py", "exec", dont_inherit=True)
    cached = f"__pycache__/__init__.{sys.implementation.cache_tag}.pyc"
    return _bundle({"__init__.py": package, cached: _UNCHECKED + marshal.dumps(code), _ARCHIVE: _archive()})


@functools.cache
def _sources() -> bytes:
    """Loose files, since Python compiles a source in an archive twice."""
    return _bundle({name: (_PACKAGE / name).read_bytes() for name in ("__init__.py", *_modules())})


def _bundle(files: dict[str, bytes]) -> bytes:
    """A marshalled dict from path to content. A directory has None, and comes before what is in it."""
    contents = {f"dagwright/{name}": content for name, content in files.items()}
    folders = sorted({str(folder) for path in contents for folder in PurePosixPath(path).parents[:-1]})
    return marshal.dumps({**dict.fromkeys(folders), **contents}, _MARSHAL_VERSION)


def _modules() -> list[str]:
    return sorted(source.relative_to(_PACKAGE).as_posix() for pattern in _SHIPPED for source in _PACKAGE.glob(pattern))


def _archive() -> bytes:
    with ZipFile(content := BytesIO(), "w") as archive:
        for name in _modules():
            source = _PACKAGE / name
            code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
            archive.writestr(f"{name}c", _UNCHECKED + marshal.dumps(code))
        archive.writestr(_FOR_ANY_PYTHON, (_PACKAGE / _FOR_ANY_PYTHON).read_bytes())
    return content.getvalue()
