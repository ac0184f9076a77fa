"""Reads `.airflowignore`, which names the files of a folder that are not to be loaded as DAGs."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

IGNORE_FILE = ".airflowignore"
# Gives something true for a path that is to be ignored.
IgnoreRule = Callable[[Path], object]


def read_ignore_file(file: Path, top: Path, airflow: int | None) -> IgnoreRule:
    """The lines are regular expressions for Airflow 2 and globs for Airflow 3. `top` is the folder being searched."""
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
