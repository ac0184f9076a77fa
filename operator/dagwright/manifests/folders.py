"""Which files of a folder are read. Hidden files, virtual environments and what `.airflowignore` names are not."""

import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path

_IGNORE = ".airflowignore"
_Rule = Callable[[Path], object]


def files_in(folder: Path, suffixes: Container[str], airflow: int | None) -> Iterator[Path]:
    def walk(within: Path, rules: list[_Rule]) -> Iterator[Path]:
        if (within / _IGNORE).is_file():
            rules = [*rules, _rule(within / _IGNORE, folder, airflow)]
        for path in sorted(within.iterdir()):
            if path.name.startswith(".") or any(rule(path) for rule in rules):
                continue
            if not path.is_dir():
                if path.suffix.lower() in suffixes:
                    yield path
            elif not path.is_symlink() and not (path / "pyvenv.cfg").exists():
                yield from walk(path, rules)

    return walk(folder, [])


def _rule(file: Path, top: Path, airflow: int | None) -> _Rule:
    """Airflow 2 reads regular expressions, unless it is set to read globs, as Airflow 3 is."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    lines = [line for each in text.splitlines() if (line := each.partition("#")[0].strip())]
    if airflow == 2 or (airflow is None and not _is_for_airflow_3(top)):
        try:
            patterns = list(map(re.compile, lines))
        except re.error:
            pass  # `*.py` can only be a glob.
        else:
            return lambda path: any(pattern.search(path.relative_to(top).as_posix()) for pattern in patterns)
    from pathspec import GitIgnoreSpec

    globs = GitIgnoreSpec.from_lines(lines)
    return lambda path: globs.match_file(path.relative_to(file.parent).as_posix() + "/" * path.is_dir())


def _is_for_airflow_3(folder: Path) -> bool:
    return any(b"airflow.sdk" in path.read_bytes() for path in folder.rglob("*.py") if path.is_file())
