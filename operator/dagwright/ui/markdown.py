"""Renders users' documentation. Raw HTML stays text, and nothing is loaded from another host."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

# A relative link would lead into these pages, and not to what its author meant.
_SAFE_LINK = re.compile(r"(?i)https?://|mailto:")
_GROWTH, _SPARE = 4, 2000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


_parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])


def as_html(text: str) -> Markup | None:
    """None if the HTML would be out of proportion to the text. Bound the text, and call it in a thread."""
    # A table's short rows are filled up with cells, and each use of a link's reference repeats its address.
    lines, room = text.splitlines(), _SPARE + _GROWTH * len(text)
    if len(lines) * max((line.count("|") for line in lines), default=0) > _SPARE + len(text):
        return None
    blocks = _parser.parse(text)
    if (
        sum(len(str(value)) for block in blocks for each in block.children or () for value in each.attrs.values())
        > room
    ):
        return None
    for block in blocks:
        block.attrs.pop("style", None)  # A table's alignment, which the Content Security Policy would block.
        block.children = block.children and list(_with_safe_links(block.children))
    return Markup(_parser.renderer.render(blocks, _parser.options, {}))


def _with_safe_links(tokens: list[Token]) -> Iterator[Token]:
    """An image becomes a link to it, or only its description within another link."""
    in_link = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            in_link = token.type == "link_open"
            yield _link(token.attrs["href"]) if in_link else token
        elif token.type == "image":
            label = Token("text", "", 0, content=token.content or "Image")
            yield from [label] if in_link else [_link(token.attrs["src"]), label, Token("link_close", "a", -1)]
        else:
            yield token


def _link(address: object) -> Token:
    return Token("link_open", "a", 1, attrs={"href": str(address), "rel": "noopener noreferrer nofollow"})
