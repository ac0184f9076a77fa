"""What every handler needs of one request: the client, checked arguments, addresses, and the templates."""

import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from secrets import token_hex
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from dagwright.client.base import Client
from dagwright.client.errors import RefusedError
from dagwright.client.views import Rights
from dagwright.ui.wording import FILTERS

Choice = TypeVar("Choice", bound=StrEnum)
Page = Callable[["Visit"], Awaitable[web.StreamResponse]]

PAGE_SIZE = 100
_RIGHTS_KEPT_SECONDS = 60
_NOTICE_SHOWN_SECONDS = 20

_templates = Environment(
    loader=PackageLoader("dagwright.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(FILTERS)


def compile_templates() -> None:
    """Compiles all templates up front, so that no page is slow on its first request."""
    for name in _templates.list_templates():
        _templates.get_template(name)


@dataclass(frozen=True)
class Notice:
    """The result of an action, for the next page. A URL holds only its id, so no link can put text on a page."""

    text: str
    failed: bool = False
    id: str = field(default_factory=lambda: token_hex(4))
    at: float = field(default_factory=time.monotonic)


@dataclass
class Site:
    """What all requests share: the client, the secret root path, recent notices and the user's cached rights."""

    client: Client
    root: str
    notices: deque[Notice] = field(default_factory=lambda: deque(maxlen=50))
    _rights: Rights = field(default_factory=Rights)
    _rights_expire: float = 0

    async def rights(self) -> Rights:
        if time.monotonic() > self._rights_expire:
            self._rights = await self.client.rights()
            self._rights_expire = time.monotonic() + _RIGHTS_KEPT_SECONDS
        return self._rights


class Visit:
    """One request for a page, with helpers to read its query and to answer it."""

    def __init__(self, site: Site, request: web.Request) -> None:
        self.site = site
        self.client = site.client
        self.request = request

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
        return f"{self.site.root}/{page}?{urlencode(given, doseq=True, quote_via=quote)}".removesuffix("?")

    def here(self, **changes: object) -> str:
        """This page's address, with some arguments changed. None removes one."""
        query = self.request.query
        kept = {name: query.getall(name) for name in query if name != "notice"}
        return self.url(self.request.path.removeprefix(f"{self.site.root}/"), **(kept | changes))

    def redirect(self, notice: Notice, page: str, /, **query: object) -> web.Response:
        self.site.notices.append(notice)
        return web.Response(status=303, headers={"Location": self.url(page, **query, notice=notice.id)})

    def render(self, template: str, status: int = 200, **values: Any) -> web.Response:
        notice = next((notice for notice in self.site.notices if notice.id == self.text("notice")), None)
        if notice and not notice.failed and time.monotonic() > notice.at + _NOTICE_SHOWN_SECONDS:
            notice = None
        shared = {"visit": self, "url": self.url, "here": self.here, "notice": notice, "page_size": PAGE_SIZE}
        html = _templates.get_template(template).render(shared | values)
        # A value may hold half of a surrogate pair, which JSON allows and UTF-8 does not.
        body = html.encode(errors="backslashreplace")
        return web.Response(body=body, status=status, content_type="text/html", charset="utf-8")
