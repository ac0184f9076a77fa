"""Keeps out everyone but the person who started the server, which acts with that person's Kubernetes rights.

Every address begins with a secret of this launch. It is not in a cookie, because browsers send cookies to every port
of a host, and so to any other local user's server. The remaining checks hold even against a page that knows the
secret: it cannot read (Host, Fetch Metadata, no CORS), act (Origin) or frame the pages.
"""

import secrets
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from dagwright.ui.sandbox import SANDBOX_PATH

LOOPBACK = "127.0.0.1"

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, our own forms would be sent with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def add_security_headers(response: web.StreamResponse) -> None:
    """A response that shows a user's file has a stricter policy of its own."""
    for name, value in SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)


def guard(app: web.Application) -> str:
    """Protects all routes of the app, and returns the path under which they must lie."""
    root = f"/{secrets.token_urlsafe(16)}"

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if refusal := _refusal(request, root):
            raise web.HTTPForbidden(text=refusal)
        return await handler(request)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        add_security_headers(response)
        # Our own files do not change while this root lasts. Users' data never reaches the browser's disk cache.
        response.headers["Cache-Control"] = "max-age=86400" if isinstance(response, web.FileResponse) else "no-store"

    app.middlewares.append(check)
    app.on_response_prepare.append(add_headers)
    return root


def _refusal(request: web.Request, root: str) -> str | None:
    headers = request.headers
    host = headers.get("Host", "")
    # Blocks DNS rebinding. The port is not checked, so that an SSH tunnel works.
    if host.partition(":")[0] not in (LOOPBACK, "localhost"):
        return f"This server answers only as {LOOPBACK} or localhost."
    has_secret = secrets.compare_digest(request.raw_path[: len(root)].encode(errors="replace"), root.encode())
    if not has_secret and request.raw_path != SANDBOX_PATH:
        return "Open the address that `dagwright ui` printed. It is different at each start."
    return cross_site_refusal(request, {f"http://{host}"})


def cross_site_refusal(request: web.Request, own_origins: Collection[str]) -> str | None:
    """Another site may link to a page, and nothing more."""
    headers, reads = request.headers, request.method in ("GET", "HEAD")
    if reads and headers.get("Sec-Fetch-Dest") == "document":
        return None
    if ("Origin" in headers or not reads) and headers.get("Origin") not in own_origins:
        return "Only Dagwright's own pages may send this request."
    if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return "Other sites may not load Dagwright's pages."
    return None
