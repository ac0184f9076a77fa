"""The REST API: each operation at its route, with the rights of whoever asks."""

from functools import partial
from typing import Any

from aiohttp import web

from dagwright.api.catalog import OPERATIONS
from dagwright.api.operation import Operation
from dagwright.gateway.authentication import CALLER
from dagwright.gateway.delegation import Delegation
from dagwright.server.rest import answer_response, read_operation, route_pattern


def rest_routes(root: str, delegation: Delegation) -> list[web.RouteDef]:
    async def handle(kind: type[Operation[Any]], request: web.Request) -> web.Response:
        user, namespace = request[CALLER].user, request.match_info.get("namespace")
        client = delegation.client(user, namespace) if namespace else delegation.outside(user)
        operation = await read_operation(kind, request)
        return answer_response(operation, await client.call(operation), request)

    return [web.route(kind.method, root + route_pattern(kind), partial(handle, kind)) for kind in OPERATIONS]
