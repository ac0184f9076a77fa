"""The page on which to choose a namespace."""

from aiohttp import web

from dagwright.api.access import ListNamespaces
from dagwright.ui.visits import Visit


async def namespaces(visit: Visit) -> web.Response:
    return visit.render("namespaces.html", namespaces=(await visit.client.call(ListNamespaces())).namespaces)
