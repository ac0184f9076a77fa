"""Makes `program.py` send sooner. It changes the whole process, so only a notification's pod uses it.

Most of the time until a message leaves goes into importing what no delivery uses. Each such module gets a stand-in
that imports it when it is first used. A test sends with the stand-ins, and says if a new Apprise gets past them.
"""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The modules to defer, each with the functions that others take from it by `from ... import`.
_RARELY_USED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("asyncio", "glob", "gzip", "hashlib", "idna", "platform", "shutil", "ssl"), ()),
    "importlib.metadata": ("version",),
    "xml.sax.saxutils": ("escape",),
    "apprise.emojis": ("apply_emojis",),
}
# Only attachments and encrypted mail use these.
_APPRISE_HTTP_NAMES = (
    *("HTTPPolicy", "HTTPPolicySession", "TimedDownload", "AppriseWatchdogUnavailable"),
    *("is_public_ip_address", "is_secure_http_url"),
)


def prepare(address: str) -> None:
    """`address` is the connection's `uri`."""
    gc.disable()  # Imports make few cycles, and collecting takes a sixth of their time.
    if address.startswith(("mailto", "smtp")):
        _defer_authorities()
        _defer_http()
    for name, functions in _RARELY_USED.items():
        _defer(name, functions)


def _defer(name: str, functions: tuple[str, ...] = ()) -> Any:
    """Installs and returns a module's stand-in. With `functions`, no submodule can be imported through it."""
    stand_in = type(sys)(name)

    def load(attribute: str) -> Any:
        if functions and attribute == "__path__":  # Every `from ... import` asks for it.
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        __import__(name)
        return getattr(sys.modules[name], attribute)

    def forward(function: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: load(function)(*args, **kwargs)

    vars(stand_in).update({function: forward(function) for function in functions}, __getattr__=load)
    sys.modules.setdefault(name, stand_in)
    return stand_in


class _Lazy:
    """Stands in for an object, which is made when one of its attributes is first read."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make
        self._made: list[object] = []

    def __getattr__(self, name: str) -> Any:
        self._made = self._made or [self._make()]
        return getattr(self._made[0], name)


def _defer_http() -> None:
    """As it is imported, Apprise annotates with a type of `requests`, and makes a policy for downloads."""
    _defer("requests").Response = object
    http = _defer("apprise.utils.http", _APPRISE_HTTP_NAMES)
    policy = http.HTTPPolicy
    http.HTTPPolicy = lambda *args, **kwargs: _Lazy(lambda: policy(*args, **kwargs))


def _defer_authorities() -> None:
    """Apprise reads the system's certificates even for a mail server without TLS. This reads them when TLS starts."""
    import ssl

    context: Any = ssl.SSLContext
    load, wrap = context.load_default_certs, context.wrap_socket

    def load_later(self: ssl.SSLContext, *purpose: Any) -> None:
        vars(self)["purpose"] = purpose

    def load_and_wrap(self: ssl.SSLContext, *args: Any, **kwargs: Any) -> Any:
        if "purpose" in vars(self):
            load(self, *vars(self).pop("purpose"))
        return wrap(self, *args, **kwargs)

    context.load_default_certs, context.wrap_socket = load_later, load_and_wrap
