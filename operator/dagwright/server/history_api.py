"""The history API: read-only answers about the runs of one namespace, for those who may get its DagRuns.

Callers come through the API server's service proxy, which strips `Authorization`, so the token has a header of its own.
Every answer is JSON, which the proxy leaves as it is. Queries have their own thread pool, so that they never take
a thread from the engine.
"""

import asyncio
import gzip
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter, ValidationError

from dagwright.core.failures import TaskError
from dagwright.resources.problems import InvalidError, problems_of
from dagwright.server.history_protocol import ROOT, TOKEN_HEADER, Refusal, adapter
from dagwright.store.database import UNAVAILABLE, Database
from dagwright.store.history.questions import ask
from dagwright.store.history.views import NotFoundError

_ARGUMENTS = TypeAdapter(dict[str, Any])
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_WORTH_COMPRESSING = 4096


def add_history_api(app: web.Application, database: Database, authorize: Callable[[str, str], Awaitable[bool]]) -> None:
    """`authorize` takes a token and a namespace, and raises `TaskError` if it cannot tell."""
    threads = ThreadPoolExecutor(2, "history")

    def respond(namespace: str, question: str, arguments: str, compress: bool) -> web.Response:
        answer = ask(database, namespace, question, _ARGUMENTS.validate_json(arguments))
        body, headers = adapter(type(answer)).dump_json(answer), _HEADERS
        if compress and len(body) > _WORTH_COMPRESSING:
            body, headers = gzip.compress(body, 1), headers | {"Content-Encoding": "gzip"}
        return web.Response(body=body, content_type="application/json", headers=headers)

    async def handle(request: web.Request) -> web.Response:
        namespace, question = request.match_info["namespace"], request.match_info["question"]
        token = request.headers.get(TOKEN_HEADER, "")
        try:
            allowed = token and token.isascii() and await authorize(token, namespace)
        except TaskError as error:
            return _refuse(503, Refusal.UNAVAILABLE, error.message)
        if not allowed:
            account = f"an account that may get dagruns in namespace {namespace}"
            return _refuse(
                403, Refusal.FORBIDDEN, f"{TOKEN_HEADER} must hold a token of {account}, under 2 minutes old"
            )
        asked = request.query.get("arguments", "{}"), "gzip" in request.headers.get("Accept-Encoding", "")
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, respond, namespace, question, *asked)
        except NotFoundError as error:
            return _refuse(404, Refusal.MISSING, str(error))
        except ValidationError as error:
            return _refuse(400, Refusal.BAD_QUESTION, str(InvalidError(problems_of(error))))
        except UNAVAILABLE:
            return _refuse(503, Refusal.UNAVAILABLE, "The operator cannot reach its database. Its log says why")

    async def stop(_: web.Application) -> None:
        threads.shutdown(wait=False, cancel_futures=True)

    app.router.add_get(ROOT + "/{namespace:[a-z0-9-]{1,63}}/{question}", handle)
    app.on_cleanup.append(stop)


def _refuse(status: int, reason: Refusal, message: str) -> web.Response:
    return web.json_response({"reason": reason, "message": message}, status=status, headers=_HEADERS)
