import pytest_asyncio

from dagwright.resources.settings import Limits
from dagwright.templates.renderer import Renderer


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def renderer():
    async with Renderer(Limits()) as renderer:
        yield renderer
