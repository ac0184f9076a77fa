"""Sends a request and follows its redirects, all within one time limit."""

from __future__ import annotations

import contextlib
import ssl
import threading
from http.client import HTTPConnection, HTTPException, HTTPSConnection, IncompleteRead

from dagwright.runtime import masking
from dagwright.runtime.api import with_keepalive
from dagwright.runtime.http.responses import ERROR_BYTES, FinalResponse, HttpError, Response
from dagwright.runtime.values import ADVICE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dagwright.runtime.http.requests import Request
    from dagwright.runtime.http.services import Service

_REDIRECTS = (301, 302, 303, 307, 308)
# What is not there yet, and a server that is busy or away.
_TRANSIENT = (404, 408, 425, 429, 500, 502, 503, 504)
_CONNECT_SECONDS = 30
# Cloud gateways forget a connection that is silent for a few minutes, and tell neither end.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}


class Exchange:
    """One request and its redirects. `max_bytes` limits the answer's body. With None, the body is not kept."""

    def __init__(self, service: Service, expect: Any, max_bytes: int | None) -> None:
        self._service, self._max_bytes = service, max_bytes
        given = expect or (["2xx"] if service.checks_status else ["2xx", "4xx", "5xx"])
        self._expected = [str(each) for each in (given if isinstance(given, list) else [given])]
        self._response: Response | None = None
        self._error: BaseException | None = None
        self._stage = "connecting"

    def send(self, request: Request, seconds: float) -> Response:
        """Raises HttpError. It works in a thread, as a socket's timeout bounds neither DNS nor a trickle of bytes."""
        worker = threading.Thread(target=self._work, args=[request], daemon=True)
        worker.start()
        worker.join(seconds)
        is_late, response = worker.is_alive(), self._response
        # The status says more than whatever has become of its body.
        if response and not self._expects(response.status):
            wanted = "" if self._expected == ["2xx"] else f" (expected {', '.join(self._expected)})"
            message = f"{response.status_line}{wanted}: {response.excerpt()}".removesuffix(": ")
            raise HttpError("HttpStatus", message, response.status in _TRANSIENT or response.status < 300)
        if is_late:
            raise HttpError("HttpTimeout", f"still {self._stage} after {seconds:g} s (http.timeout)", is_transient=True)
        if self._error:
            raise self._explained(self._error)
        assert response
        return response

    def _expects(self, status: int) -> bool:
        return str(status) in self._expected or f"{status // 100}xx" in self._expected

    def _work(self, request: Request) -> None:
        try:
            for _ in range(self._service.max_redirects + 1):
                if not (redirect := self._send_one(request)):
                    return
                request = request.redirected(*redirect)
                print(f"Redirected to {request.url.origin}" + ("" if request.is_trusted else ", with no credentials"))
            raise HttpError("BadRedirect", f"more than {self._service.max_redirects} redirects")
        except BaseException as error:
            self._error = error

    def _send_one(self, request: Request) -> tuple[int, str] | None:
        """Gives the status and the location of a redirect to follow, or else reads the answer."""
        link, target, more = self._route(request)
        with contextlib.closing(link):
            link.response_class = FinalResponse
            link.connect()
            with_keepalive(link.sock, _KEEPALIVE).settimeout(None)
            self._stage = "waiting for the answer"
            headers = {name: value.encode() for name, value in {**request.headers, **more}.items()}
            # A server may refuse a request, and say why, before it has read all of the body.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                link.request(request.method, target, request.body, headers)
            raw = link.getresponse()
            location = raw.getheader("Location")
            if location and raw.status in _REDIRECTS and self._service.max_redirects and not self._expects(raw.status):
                return raw.status, location
            self._stage = f"reading the body of a {raw.status}"
            self._read(Response(raw))
            return None

    def _route(self, request: Request) -> tuple[HTTPConnection, str, dict[str, str]]:
        """The connection to open, the request's target on it, and the headers that a proxy needs."""
        url = request.url
        proxy, login = self._service.proxy_for(url)
        near = proxy or url
        self._stage = f"connecting to {'the proxy ' * bool(proxy)}{near.origin}"
        if url.scheme == "http":
            target = url.origin + url.target if proxy else url.target
            return HTTPConnection(near.host, near.port, _CONNECT_SECONDS), target, login
        context = self._service.tls(request.is_trusted)
        link = HTTPSConnection(near.host, near.port, timeout=_CONNECT_SECONDS, context=context)
        if proxy:
            link.set_tunnel(url.host, url.port, login)
        return link, url.target, {}

    def _read(self, response: Response) -> None:
        self._response = response
        if not self._expects(response.status):
            response.read(ERROR_BYTES)
        elif self._max_bytes is None:
            response.discard()
        elif not response.read(self._max_bytes):
            problem = f"{response.status_line}, with a body over the limit of {self._max_bytes:,} bytes"
            advice = "If nothing needs it, set `returns: none` and leave out `until`"
            raise HttpError("ResponseTooLarge", f"{problem}. {advice}. {ADVICE}")

    def _explained(self, error: BaseException) -> BaseException:
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "For a private authority, give its certificate as `verify` in the connection's extra"
            return HttpError("TlsError", f"{self._stage}: {error.verify_message.rstrip('.')}. {advice}")
        if isinstance(error, ssl.SSLError) and not isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError)):
            return HttpError("TlsError", f"{self._stage}: {error}")
        if isinstance(error, (OSError, IncompleteRead)):
            cause = "the connection ended before the answer did" if isinstance(error, IncompleteRead) else error
            return HttpError("ConnectionFailed", f"{self._stage}: {cause}", is_transient=True)
        if isinstance(error, HTTPException):
            return HttpError("InvalidResponse", f"the answer is not HTTP: {masking.mask(str(error))[:200]!r}")
        return error
