"""Two replicas of the server in this process, before a real OpenID provider and a fake of the API server's reviews."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from dagwright.app.team_server import LONGEST_HEADER, Options, application
from dagwright.gateway.settings import OidcSettings
from dagwright.kube.access.configuration import Configuration
from dagwright.kube.api import Api
from dagwright.resources.settings import Limits
from dagwright.templates.renderer import Renderer
from tests.support.machine import HOST_IP, free_port
from tests.support.oidc import CLIENT, SECRET, OidcProvider


@dataclass
class Team:
    provider: OidcProvider
    urls: list[str]
    """Of the replicas. The first is the server's own address."""
    tokens: dict[str, str] = field(default_factory=dict)
    """The users of the Kubernetes tokens that are valid."""
    reviewed: list[dict] = field(default_factory=list)

    async def review(self, request):
        """Everyone may do everything, and has no Dags."""
        if request.method == "GET":
            return web.json_response({"items": [], "metadata": {}})
        spec = (await request.json())["spec"]
        self.reviewed.append(spec)
        user = self.tokens.get(spec.get("token"))
        return web.json_response({"status": {"allowed": True, "authenticated": bool(user), "user": {"username": user}}})


async def _start(team: Team, stack: AsyncExitStack) -> None:
    kubernetes = web.Application()
    kubernetes.router.add_route("*", "/{path:.*}", team.review)
    host = str((await stack.enter_async_context(TestServer(kubernetes))).make_url(""))
    api = await stack.enter_async_context(Api(Configuration(host=host), "default"))
    oidc = OidcSettings(issuer=team.provider.issuer, clientId=CLIENT)
    options = Options(
        ("data",), URL(team.urls[0]), proxies=1, oidc=oidc, oidc_client_secret=SECRET, oidc_ca=team.provider.ca_file
    )
    for url in team.urls:
        runner = web.AppRunner(
            application(api, lambda _: None, Renderer(Limits()), options), max_field_size=LONGEST_HEADER
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, HOST_IP, URL(url).port).start()


@pytest.fixture(scope="module")
def team(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Team]:
    urls = [f"http://{HOST_IP}:{free_port()}/dags" for _ in range(2)]
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with OidcProvider(tmp_path_factory.mktemp("oidc"), urls[0]) as provider:
        asyncio.run_coroutine_threadsafe(_start(made := Team(provider, urls), stack), loop).result()
        yield made
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
