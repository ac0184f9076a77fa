"""A file or a folder that passes between tasks."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path
    from typing import IO, Any


class File:
    """Return or push `File(path)` to store a file or a folder. The task that reads the value gets a `File` too.

    It can stand wherever a path can. The content is downloaded when the path is first used, so a task that only passes
    a `File` on, or looks at its `name`, `size` or `digest`, moves no data.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.local: str | None = os.path.abspath(path)
        """Where its content is on this machine. None until it is downloaded."""
        self._download: Callable[[], str] = str
        self.reference: dict[str, Any] | None = None
        """What its XCom holds, if it has come from one."""

    @classmethod
    def stored(cls, reference: dict[str, Any], download: Callable[[], str]) -> File:
        """For Dagwright's runtime."""
        file = cls("")
        file.local, file._download, file.reference = None, download, reference
        return file

    def __fspath__(self) -> str:
        if self.local is None:
            self.local = self._download()
        return self.local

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

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1]

    def is_dir(self) -> bool:
        return self.reference["folder"] if self.reference else os.path.isdir(self)

    def open(self, *arguments: Any, **options: Any) -> IO[Any]:
        file: IO[Any] = open(self, *arguments, **options)  # noqa: SIM115
        return file

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.path.read_text(encoding)

    def iterdir(self) -> Iterator[Path]:
        return self.path.iterdir()

    def glob(self, pattern: str) -> Iterator[Path]:
        return self.path.glob(pattern)

    def __truediv__(self, name: str | os.PathLike[str]) -> Path:
        return self.path / name

    def __repr__(self) -> str:
        return f"File({self.name if self.reference else self.local!r})"
