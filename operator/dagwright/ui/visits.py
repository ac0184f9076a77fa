"""What every handler needs of one request: the client, checked arguments, addresses, and the templates."""

import operator
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from dagwright.api.access import GetRights, Rights
from dagwright.api.errors import RefusedError
from dagwright.api.operation import NAMESPACE_STEP
from dagwright.client.base import Client
from dagwright.ui.notices import Notice
from dagwright.ui.sandbox import SANDBOX_PATH
from dagwright.ui.wording import FILTERS

Choice = TypeVar("Choice", bound=StrEnum)
Page = Callable[["Visit"], Awaitable[web.StreamResponse]]

PAGE_SIZE = 100
# live.js sends it, and uses only the title and `main` of the answer.
REFRESH_HEADER = "X-Dagwright-Refresh"
NAMESPACE_PATH = f"/ns/{NAMESPACE_STEP}"

_templates = Environment(
    loader=PackageLoader("dagwright.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.do"],
)
_templates.filters.update(FILTERS)
# `cached(macro, *arguments)` renders once for equal arguments. Most of a live graph is the same at each refresh.
_templates.globals["cached"] = lru_cache(maxsize=2000)(operator.call)


def compile_templates() -> None:
    """Compiles all templates up front, so that no page is slow on its first request."""
    for name in _templates.list_templates():
        _templates.get_template(name)


@dataclass(frozen=True)
class Site:
    root: str
    """The path under which all pages lie."""
    static: str
    """The path of the styles and scripts."""
    sandbox: str = SANDBOX_PATH


class Visit:
    """One request for a page, with helpers to read its query and to answer it."""

    user = ""
    """Who has signed in, on a shared server."""
    other_namespaces = 0
    """How many more there are in local history."""

    def __init__(self, site: Site, request: web.Request, client: Client, base: str, secret: bytes) -> None:
        """`base` is the path of the namespace's pages. `secret` is the visitor's own, and seals notices."""
        self.site, self.request, self.client = site, request, client
        self._base, self._secret = base, secret

    async def rights(self) -> Rights:
        return await self.client.call(GetRights())

    def text(self, name: str) -> str | None:
        return self.request.query.get(name, "").strip() or None

    def required(self, name: str) -> str:
        if name not in self.request.query:
            raise RefusedError(f"The address has no {name}. Follow a link from another page.")
        return self.request.query[name]

    def number(self, name: str, least: int = 0) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if not (text.removeprefix("-").isdecimal() and len(text) < 19 and int(text) >= least):
            raise RefusedError(f"In the address, {name} must be a whole number from {least} up.")
        return int(text)

    def choice(self, name: str, choices: type[Choice]) -> Choice | None:
        if (text := self.text(name)) is not None and text not in list(choices):
            raise RefusedError(f"In the address, {name} must be one of {', '.join(choices)}.")
        return choices(text) if text else None

    @property
    def offset(self) -> int:
        return self.number("offset") or 0

    async def form(self) -> dict[str, str]:
        return {name: value for name, value in (await self.request.post()).items() if isinstance(value, str)}

    def url(self, page: str = "", /, **query: object) -> str:
        """A page's address. Names go in the query and not the path, since a task may be called `..`."""
        given = {name: value for name, value in query.items() if value is not None}
        return f"{self._base}/{page}?{urlencode(given, doseq=True, quote_via=quote)}".removesuffix("?")

    def here(self, **changes: object) -> str:
        """This page's address, with some arguments changed. None removes one."""
        query = self.request.query
        kept = {name: query.getall(name) for name in query if name != "notice"}
        return self.url(self.request.path.removeprefix(f"{self._base}/"), **(kept | changes))

    def redirect(self, notice: Notice, page: str, /, **query: object) -> web.Response:
        target = self.url(page, **query, notice=notice.sealed(self._secret))
        return web.Response(status=303, headers={"Location": target})

    def render(self, template: str, status: int = 200, **values: Any) -> web.Response:
        notice = Notice.open(sealed, self._secret) if (sealed := self.text("notice")) else None
        shared = {"visit": self, "url": self.url, "here": self.here, "notice": notice, "page_size": PAGE_SIZE}
        shared["is_whole"] = REFRESH_HEADER not in self.request.headers
        html = _templates.get_template(template).render(shared | values)
        # A value may hold half of a surrogate pair, which JSON allows and UTF-8 does not.
        body = html.encode(errors="backslashreplace")
        return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")
