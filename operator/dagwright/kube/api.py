"""Requests to the Kubernetes API server.

They go straight through aiohttp, because the `kubernetes` package's typed calls cost six times the CPU, and reject
fields that are newer than it is.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, Self
from urllib.parse import quote

import aiohttp
import orjson
from yarl import URL

from dagwright.core.pauses import pauses
from dagwright.core.threads import InThread
from dagwright.kube.access.configuration import Configuration, load
from dagwright.kube.access.errors import AccessError
from dagwright.kube.access.proxies import connection_options
from dagwright.kube.objects import Object, decode
from dagwright.resources.base import API_VERSION

# Headers that ask for only the metadata of an object, or of a list's items.
METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"}
METADATA_LIST = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
FENCE_SECONDS = 30

# The reason of an error that lies in the kubeconfig or its credentials, and not in the cluster.
NO_ACCESS = "NoAccess"

_ROOTS = {
    **dict.fromkeys(
        ("dags", "dagruns", "backfills", "pools", "notifiers", "assetupdates", "tasktemplates"), f"/apis/{API_VERSION}"
    ),
    "leases": "/apis/coordination.k8s.io/v1",
    "deployments": "/apis/apps/v1",
}
_FIRST_PAGE_ITEMS, _MOST_PAGE_ITEMS = 100, 500
# Decoding cannot be interrupted, and takes up to thirty times the text's size in memory.
_PAGE_BYTES = 2**20

log = logging.getLogger(__name__)


class ApiError(Exception):
    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0) -> None:
        """`status` is 0 where no answer came. The request may have been carried out all the same."""
        super().__init__(message)
        self.status, self.reason, self.message, self.retry_after = status, reason, message, retry_after

    @property
    def transient(self) -> bool:
        # 401 is what a token gives between its expiry and its rotation.
        return self.status in (0, 401, 408, 429) or self.status >= 500


class TooLargeError(Exception):
    """The answer is longer than the request allowed."""


def path_of(plural: str, namespace: str | None, name: str = "") -> str:
    """Without a namespace, the path covers them all."""
    steps = [*(("namespaces", namespace) if namespace else ()), plural, *([name] if name else [])]
    return "/".join([_ROOTS.get(plural, "/api/v1"), *(quote(step, safe="") for step in steps)])


class Api:
    def __init__(self, configuration: Configuration, namespace: str) -> None:
        self.configuration, self.namespace = configuration, namespace
        self._origin = URL(configuration.host).origin()
        self.errors: Counter[int] = Counter()
        """How often each status has come back."""
        self.may_write: Callable[[], Awaitable[None]] | None = None
        """Awaited before each write of the leader, so that a replica that may no longer lead changes nothing."""
        self.in_thread: InThread = asyncio.to_thread
        self._session = self.new_session()

    def new_session(self, *middlewares: aiohttp.ClientMiddlewareType, **options: Any) -> aiohttp.ClientSession:
        """A session on the running event loop that sends the current credentials with each request."""
        return aiohttp.ClientSession(
            **connection_options(self.configuration.proxy, limit=0, keepalive_timeout=60),
            middlewares=[*middlewares, self._authenticate],
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "dagwright"},
            skip_auto_headers=["Accept-Encoding"],
            **options,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if request.url.origin() != self._origin:
            raise aiohttp.InvalidURL(request.url, "a redirect may not lead away from the API server")
        configuration = self.configuration
        credential = await configuration.credentials.get()
        if credential.authorization:
            request.headers.setdefault("Authorization", credential.authorization)
        # A caller's own impersonation replaces all of the kubeconfig's.
        if "Impersonate-User" not in request.headers:
            request.headers.extend(configuration.impersonation)
        if configuration.tls:
            # aiohttp has no setter for this. It pools connections by it, so none with an earlier certificate is reused.
            request._ssl = configuration.tls.context(credential.certificate)
        response = await send(request)
        if response.status == 401:
            configuration.credentials.discard(credential)
        return response

    async def _authenticate_as(
        self, bearer: str, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Nothing of the kubeconfig's user goes with it. The server would prefer a client certificate to the token."""
        request.headers["Authorization"] = f"Bearer {bearer}"
        if self.configuration.tls:
            request._ssl = self.configuration.tls.context(b"")
        return await send(request)

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        timeout: float | None = 30,
        fenced: bool = False,
        bearer: str | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A `fenced` write takes effect within FENCE_SECONDS of a moment at which this replica led, or never.

        The server's time limit runs from the request's first byte, and the Lease is checked again before its last. So
        this holds wherever the process freezes. With a `bearer`, the request has only that token's rights.
        """
        data: bytes | AsyncIterator[bytes] | None = None if body is None else _encode(body)
        if fenced and self.may_write and isinstance(data, bytes):
            params = {**(params or {}), "timeout": f"{FENCE_SECONDS}s"}
            headers = {**(headers or {}), "Content-Length": str(len(data))}
            data = _with_check(data, self.may_write)
        try:
            async with self._session.request(
                method,
                self.configuration.host + path,
                data=data,
                params=params,
                headers={"Content-Type": content_type, **(headers or {})},
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=10),
                allow_redirects=False,
                middlewares=(partial(self._authenticate_as, bearer),) if bearer else None,
            ) as response:
                if response.status >= 300:
                    if not bearer:  # What a tenant's account is refused is no fault of the operator's.
                        self.errors[response.status] += 1
                    raise _error_of(response, await response.read())
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            self.errors[0] += 1
            raise _failure(self.configuration, error) from error

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        most_bytes: int | None = None,
        before_decoding: Callable[[int], Awaitable[None]] | None = None,
        **options: Any,
    ) -> Any:
        async with self.open(method, path, body, **options) as response:
            text = await (_read_at_most(response, most_bytes) if most_bytes else response.read())
        if before_decoding:
            await before_decoding(len(text))
        try:
            return await decode(text, self.in_thread)
        except orjson.JSONDecodeError:
            raise ApiError(502, "BadGateway", f"The answer of {self.configuration.host} is not JSON") from None

    async def attempt(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        """Makes the request once. A write first waits until this replica is known to lead."""
        if self.may_write and method != "GET":
            await self.may_write()
        return await self.request(method, path, body, **options)

    async def retry_until_done(
        self, method: str, path: str, body: Any = None, *, accept: tuple[int, ...] = (), **options: Any
    ) -> Any:
        """Repeats the request for as long as its errors are transient. An error in `accept` gives None."""
        delays = pauses()
        while True:
            try:
                return await self.attempt(method, path, body, **options)
            except ApiError as error:
                if error.status in accept:
                    return None
                if not error.transient:
                    raise
                if 0.5 < (delay := next(delays)) < 1:
                    log.warning("Waiting for the API server: %s", error.message)
                await asyncio.sleep(max(delay, error.retry_after))

    async def pages(
        self, path: str, headers: Mapping[str, str] | None = None, bearer: str | None = None, **params: str
    ) -> AsyncIterator[Object]:
        """The pages of one consistent list, which all have its `resourceVersion`.

        The API limits a page only by its number of items, and one item can take megabytes. So a page that proves too
        large is dropped unread and requested again with fewer items, and the number grows while pages are small.
        """
        limit, largest = _FIRST_PAGE_ITEMS, float(_MOST_PAGE_ITEMS)
        while True:
            params["limit"], most_bytes = str(limit), _PAGE_BYTES if limit > 1 else None
            try:
                page = await self.request(
                    "GET", path, params=params, headers=headers, timeout=120, most_bytes=most_bytes, bearer=bearer
                )
            except TooLargeError:
                limit, largest = max(limit // 8, 1), limit // 2
                continue
            # Doubles up to half of what last failed, and then probes by a twentieth, so that few pages are wasted.
            largest = min(largest + max(largest / 20, 0.1), _MOST_PAGE_ITEMS)
            limit = min(limit * 2, int(largest))
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            params["continue"] = token

    async def list(self, path: str, headers: Mapping[str, str] | None = None, **params: str) -> AsyncIterator[Object]:
        async for page in self.pages(path, headers, **params):
            for item in page["items"] or ():
                yield item

    async def close(self) -> None:
        await self._session.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def connect(context: str | None = None) -> Api:
    """Reaches the server that kubectl would, as the same user."""
    try:
        configuration, namespace = load(context)
        # Before any request, whose timeout would cut short a login that waits for the user.
        credential = await configuration.credentials.get()
        if configuration.tls:
            configuration.tls.context(credential.certificate)
    except AccessError as error:
        raise _unusable(error) from error
    return Api(configuration, namespace)


async def lines_of(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """The events of a watch. aiohttp's own line reader refuses lines as long as an object may be."""
    rest = b""
    async for chunk in content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line


async def _read_at_most(response: aiohttp.ClientResponse, most_bytes: int) -> bytes:
    text = bytearray()
    async for chunk in response.content.iter_any():
        text += chunk
        if len(text) > most_bytes:
            raise TooLargeError
    return bytes(text)


async def _with_check(data: bytes, check: Callable[[], Awaitable[None]]) -> AsyncIterator[bytes]:
    yield data[:-1]
    await check()
    yield data[-1:]


def _encode(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError as error:
        raise ApiError(400, "BadRequest", f"Kubernetes cannot hold this value: {error}") from None


def _unusable(error: AccessError) -> ApiError:
    return ApiError(0, NO_ACCESS, f"Cannot use the kubeconfig: {error}")


def _failure(configuration: Configuration, error: Exception) -> ApiError:
    """The error for a request that got no answer. It never shows a proxy's password."""
    if isinstance(error, AccessError):
        return _unusable(error)
    route = f" through the proxy {configuration.proxy.origin()}" if configuration.proxy else ""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        cause = f"the proxy answered {error.status} {error.message}"
    else:
        cause = str(error) or "no answer in time"
    return ApiError(0, "Unreachable", f"Cannot reach {configuration.host}{route}: {cause}")


def _error_of(response: aiohttp.ClientResponse, body: bytes) -> ApiError:
    try:
        status = dict(orjson.loads(body))
    except (ValueError, TypeError):
        status = {}
    message = status.get("message") or body[:500].decode(errors="replace") or f"HTTP {response.status}"
    wait = response.headers.get("Retry-After", "")
    return ApiError(response.status, status.get("reason") or "", message, int(wait) if wait.isdecimal() else 0)
