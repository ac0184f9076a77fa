"""An HTTP session for kopf that keeps large objects out of its queues.

kopf decodes whole pages and events with `json`, which holds the GIL and fails on deep values, and it queues them with
no limit. So this session gives it only the metadata of a list's items, and a summary in place of a large event. The
mirrors fetch the few objects that have changed.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any, cast

import aiohttp
import orjson

from dagwright.kube.api import METADATA_LIST, Api, lines_of
from dagwright.kube.objects import Object, decode, without_deep_values

ABRIDGED = "abridged"
"""The key that marks an object as a summary."""

_LARGEST_EVENT = 64 * 1024
# An event with no more than this cannot be too deep for `json`.
_MOST_BRACKETS = 800


def abridging_session(api: Api) -> aiohttp.ClientSession:
    return api.new_session(_abridge, response_class=_Response)


async def _abridge(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    if "limit" in request.url.query:
        request.headers.update(METADATA_LIST)
    response = await send(request)
    if "watch" in request.url.query:
        response.content = cast(aiohttp.StreamReader, _Events(response.content))
    return response


class _Response(aiohttp.ClientResponse):
    async def json(self, **options: Any) -> Any:
        options["loads"] = _load_page
        answer = await super().json(**options)
        if isinstance(answer, dict) and "items" in answer:
            answer["items"] = answer["items"] or []  # An empty list of metadata has null here, which kopf fails on.
        return answer


def _load_page(text: str) -> Any:
    """The hook is Python code, so it also lets the engine's thread take the GIL during a large page."""
    try:
        return json.loads(text, object_hook=_without_bulk)
    except RecursionError:  # `managedFields` is as deep as the spec that it describes.
        return json.loads(without_deep_values(text.encode()), object_hook=_without_bulk)


class _Events:
    """The body of a watch. Any other way of reading it than `iter_chunked` gives the events unchanged."""

    def __init__(self, content: aiohttp.StreamReader) -> None:
        self._content = content

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, _: int) -> AsyncIterator[bytes]:
        async for line in lines_of(self._content):
            is_small = len(line) <= _LARGEST_EVENT and line.count(b"[") + line.count(b"{") <= _MOST_BRACKETS
            yield (line if is_small else await _summary(line)) + b"\n"
            await asyncio.sleep(0)  # Lets kopf's workers keep up with its reader.


async def _summary(line: bytes) -> bytes:
    event = await decode(line, asyncio.to_thread)
    if event["type"] == "ERROR":
        return line
    body = event["object"]
    status = {field: (body.get("status") or {}).get(field) for field in ("phase", "observedGeneration")}
    summary = {"metadata": _without_bulk(body["metadata"]), "status": status, ABRIDGED: True}
    return orjson.dumps(event | {"object": summary})


def _without_bulk(fields: Object) -> Object:
    """Drops the two parts of metadata that can be as large as a spec."""
    fields.pop("managedFields", None)
    fields.pop("annotations", None)
    return fields
