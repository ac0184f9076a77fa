"""The text that a reader of an HTML page would see."""

from __future__ import annotations

from contextlib import suppress
from html.parser import HTMLParser


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self.texts.append(data)


def text_of(page: str) -> str:
    """The page may be cut anywhere, or malformed."""
    reader = _Reader()
    with suppress(AssertionError, NotImplementedError):  # How the parser refuses an unknown `<![`.
        reader.feed(f"{page} ")
    return " ".join(reader.texts)
