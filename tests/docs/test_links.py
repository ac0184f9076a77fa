"""Every relative link leads to a file, and to a heading of it if it names one."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, inline, tokens


def anchors(page):
    headings = (text.content for before, text in pairwise(tokens(page)) if before.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for place, token in inline(page):
        address = token.attrs.get("href") or token.attrs.get("src")
        if address and not (link := urlsplit(address)).scheme:
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                broken.append(f"{place}: {address}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    linked = {readme.parent / token.attrs["href"] for _, token in inline(readme) if "href" in token.attrs}
    assert [page.name for page in others if page not in linked and page.parent.name == "docs"] == []
