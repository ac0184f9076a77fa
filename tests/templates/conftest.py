import pytest
import pytest_asyncio

from dagwright.resources.settings import Limits
from dagwright.templates.renderer import Renderer
from tests.engine.world.processes import Processes


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def renderer():
    async with Renderer(Limits()) as renderer:
        yield renderer


@pytest.fixture
def processes():
    """Worker processes that count the bytes they are sent."""
    processes = Processes()
    yield processes
    processes.close()
