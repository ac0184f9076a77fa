"""API servers that note who asked, the proxies that lead to them, and an OIDC provider."""

import asyncio
import base64
import json
import re
import ssl
import time
from contextlib import AsyncExitStack, suppress

import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.machine import HOST_IP

# No resolver knows this name. The proxies take every name for HOST_IP.
HIDDEN_HOST = "api.test"
PROXY_LOGIN = "proxy:se%40cret"


def base64_of(data: bytes) -> str:
    return base64.b64encode(data).decode()


def id_token(subject: str, expires: float) -> str:
    claims = base64.urlsafe_b64encode(json.dumps({"sub": subject, "exp": int(expires)}).encode())
    return f"e30.{claims.decode().rstrip('=')}.c2ln"


FRESH_TOKEN = id_token("renewed", time.time() + 86400)


class Servers(AsyncExitStack):
    """`a` and `b` speak TLS, and `plain` does not. `named` has a certificate only for the name `inner.test`."""

    async def __aenter__(self):
        self.authority, self.asked, self.ports, self.status = trustme.CA(), [], {}, 403
        self._tunnels = {}
        for name, hosts in {"a": [HOST_IP, HIDDEN_HOST], "b": [HOST_IP], "named": ["inner.test"], "plain": []}.items():
            app = web.Application()
            app.router.add_get("/.well-known/openid-configuration", self._discovery)
            app.router.add_post("/token", self._token)
            app.router.add_route("*", "/{rest:.*}", self._note)
            server = TestServer(app, host=HOST_IP)
            await server.start_server(ssl=self._tls(*hosts) if hosts else None)
            self.push_async_callback(server.close)
            self.ports[name] = server.port
        for name, greet in ("http", self._greet_http), ("socks5", self._greet_socks):
            listener = await asyncio.start_server(lambda *ends, n=name, g=greet: self._tunnel(n, g, *ends), HOST_IP, 0)
            self.callback(listener.close)
            self.ports[name] = listener.sockets[0].getsockname()[1]
        return self

    def url(self, name, host=HOST_IP):
        return f"{'http' if name == 'plain' else 'https'}://{host}:{self.ports[name]}"

    def proxy(self, scheme, login=PROXY_LOGIN):
        return f"{scheme}://{login}@{HOST_IP}:{self.ports[scheme]}"

    def certificate(self, user):
        """A client's certificate and key."""
        issued = self.authority.issue_cert("client.test", common_name=user)
        return issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()

    def _tls(self, *hosts):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_OPTIONAL
        self.authority.issue_cert(*hosts).configure_cert(context)
        self.authority.configure_trust(context)
        return context

    async def _note(self, request):
        await request.read()
        if request.path.endswith("/selfsubjectreviews"):  # Like a gateway that does not say who the user is.
            return web.json_response({"kind": "Status", "message": "not found"}, status=404)
        about = request.transport.get_extra_info
        subject = dict(part[0] for part in (about("peercert") or {}).get("subject", ()))
        prefix, namespace = re.match(r"(.*?)/apis?/.*namespaces/([^/]*)", request.path).groups()
        impersonation = (f"{key}: {value}" for key, value in request.headers.items())
        seen = {
            "server": next(name for name, port in self.ports.items() if port == about("sockname")[1]) + prefix,
            "namespace": namespace,
            "authorization": request.headers.get("Authorization"),
            "certificate": subject.get("commonName"),
            "impersonation": sorted(line.lower()[12:] for line in impersonation if line.startswith("Impersonate-")),
            "proxy": self._tunnels.get(about("peername")),
        }
        self.asked.append({key: value for key, value in seen.items() if value})
        return web.json_response({"kind": "Status", "apiVersion": "v1", "message": "noted"}, status=self.status)

    async def _discovery(self, _):
        return web.json_response({"token_endpoint": f"{self.url('b')}/token"})

    async def _token(self, request):
        """Takes the client's secret only in the form."""
        form = await request.post()
        if (form.get("client_secret"), form.get("refresh_token")) != ("secret", "first"):
            return web.json_response({"error": "invalid_grant"}, status=400)
        return web.json_response({"access_token": "x", "id_token": FRESH_TOKEN, "refresh_token": "second"})

    async def _greet_http(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        if base64_of(b"proxy:se@cret") not in head:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return None
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return int(head.split()[1].rpartition(":")[2])

    async def _greet_socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1), await counted()
        writer.write(b"\5\2")
        await reader.readexactly(1)
        if (await counted(), await counted()) != (b"proxy", b"se@cret"):
            writer.write(b"\1\1")
            return None
        writer.write(b"\1\0")
        await (counted() if (await reader.readexactly(4))[3] == 3 else reader.readexactly(4))
        port = int.from_bytes(await reader.readexactly(2))
        writer.write(b"\5\0\0\1" + bytes(6))
        return port

    async def _tunnel(self, name, greet, from_near, near):
        async def copy(reader, writer):
            with suppress(OSError):
                while data := await reader.read(2**16):
                    writer.write(data)
            writer.close()

        if (port := await greet(from_near, near)) in self.ports.values():
            from_far, far = await asyncio.open_connection(HOST_IP, port)
            self._tunnels[far.get_extra_info("sockname")] = name
            await asyncio.gather(copy(from_near, far), copy(from_far, near))
        near.close()
