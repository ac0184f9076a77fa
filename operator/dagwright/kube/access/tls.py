"""TLS contexts that trust a server as Go's clients do."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from dagwright.kube.access.errors import AccessError


class Tls:
    def __init__(self, authority: bytes = b"", server_name: str = "", insecure: bool = False) -> None:
        """Without an `authority`, those of the system are trusted."""
        if authority and insecure:
            raise AccessError("both a certificate authority and insecure-skip-tls-verify are set. Remove one")
        self._authority, self._server_name, self._insecure = authority, server_name, insecure
        self.context = lru_cache(maxsize=2)(self._new_context)
        """Gives the same context for the same client certificate, so that connections are reused until it changes."""

    def _new_context(self, certificate: bytes = b"") -> ssl.SSLContext:
        # Not `create_default_context`, whose strict checks in Python 3.13 fail many clusters' authorities.
        context = _Context(ssl.PROTOCOL_TLS_CLIENT)
        context.server_name = self._server_name
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate authority may be all that is given.
        if self._insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif self._authority:
            try:
                context.load_verify_locations(cadata=self._authority.decode("ascii", errors="ignore"))
            except (ssl.SSLError, ValueError):
                raise AccessError("the certificate authority is not a certificate in PEM format") from None
        else:
            context.load_default_certs()
        if certificate:
            try:
                with _as_file(certificate) as file:
                    context.load_cert_chain(file, password="")
            except OSError as error:
                raise AccessError(f"the client certificate and its key cannot be used: {error}") from None
        return context


class _Context(ssl.SSLContext):
    """Applies `tls-server-name` on every route. The SOCKS connector ignores a name that is set on a request."""

    server_name = ""

    def wrap_bio(
        self,
        incoming: ssl.MemoryBIO,
        outgoing: ssl.MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: Any = None,
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_side, self.server_name or server_hostname, session)


@contextmanager
def _as_file(secret: bytes) -> Iterator[Path]:
    """`ssl` reads keys only from files. On Linux this one stays in memory, and needs no writable folder."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(secret)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "key")).write_bytes(secret)
            yield path
