"""A file or a folder that passes between tasks."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import IO, Any


class File:
    """Return or push `File(path)` to store a file or a folder. The task that reads the value gets a `File` too.

    It can stand wherever a path can. The content is downloaded when the path is first used, so a task that only passes
    a `File` on, or looks at its `name`, `size` or `digest`, moves no data.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path: str | None = os.path.abspath(path)
        self._download: Callable[[], str] = str
        self.reference: dict[str, Any] | None = None
        """What its XCom holds, if it has come from one."""

    @classmethod
    def stored(cls, reference: dict[str, Any], download: Callable[[], str]) -> File:
        """For Dagwright's runtime."""
        file = cls("")
        file._path, file._download, file.reference = None, download, reference
        return file

    def __fspath__(self) -> str:
        if self._path is None:
            self._path = self._download()
        return self._path

    __str__ = __fspath__

    @property
    def path(self) -> Path:
        from pathlib import Path

        return Path(self)

    @property
    def name(self) -> str:
        return self.reference["name"] if self.reference else os.path.basename(self)

    @property
    def size(self) -> int:
        """In bytes. A stored folder has that of its archive."""
        return self.reference["size"] if self.reference else os.path.getsize(self)

    @property
    def digest(self) -> str | None:
        """`sha256:` and the hash of its content, once it has come from an XCom."""
        return self.reference["digest"] if self.reference else None

    def is_dir(self) -> bool:
        return self.reference["folder"] if self.reference else os.path.isdir(self)

    def open(self, *arguments: Any, **options: Any) -> IO[Any]:
        file: IO[Any] = open(self, *arguments, **options)  # noqa: SIM115
        return file

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.path.read_text(encoding)

    def __truediv__(self, name: str | os.PathLike[str]) -> Path:
        return self.path / name

    def __repr__(self) -> str:
        return f"File({self.name if self.reference else self._path!r})"
