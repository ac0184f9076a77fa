"""Which files of a folder are read. Hidden files, virtual environments and what `.airflowignore` names are not."""

from collections.abc import Container, Iterator
from pathlib import Path

from dagwright.airflow.compiling.ignore_files import IGNORE_FILE, IgnoreRule, read_ignore_file


def files_in(folder: Path, suffixes: Container[str], airflow: int | None) -> Iterator[Path]:
    def walk(within: Path, rules: list[IgnoreRule]) -> Iterator[Path]:
        if (within / IGNORE_FILE).is_file():
            rules = [*rules, read_ignore_file(within / IGNORE_FILE, folder, airflow)]
        for path in sorted(within.iterdir()):
            if path.name.startswith(".") or any(rule(path) for rule in rules):
                continue
            if not path.is_dir():
                if path.suffix.lower() in suffixes:
                    yield path
            elif not path.is_symlink() and not (path / "pyvenv.cfg").exists():
                yield from walk(path, rules)

    return walk(folder, [])
