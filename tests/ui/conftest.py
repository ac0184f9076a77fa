import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from dagwright.app.home import open_local_database
from tests.history.seeding import Seeder
from tests.support.machine import program
from tests.ui.launching import Server, launched
from tests.ui.sample import seed


@pytest.fixture(scope="session")
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def seeder(home: Path) -> Iterator[Seeder]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAGWRIGHT_HOME", str(home))
        database = open_local_database()
    # Playwright may already hold this thread's event loop.
    with ThreadPoolExecutor() as elsewhere:
        seeded = elsewhere.submit(asyncio.run, seed(database)).result()
    yield seeded
    database.close()


@pytest.fixture(scope="session")
def server(home: Path, seeder: Seeder) -> Iterator[Server]:
    with launched("--local", "--no-browser", DAGWRIGHT_HOME=str(home)) as started:
        yield started


@pytest.fixture(scope="session")
def ui(server: Server) -> str:
    """The address of the sample's first page."""
    return server.address


# One for each module: a window is slow to open, and while Playwright runs, no asynchronous test can.
@pytest.fixture(scope="module")
def window() -> Iterator[Page]:
    chromium = program("chromium")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        opened = browser.new_page(viewport={"width": 900, "height": 600})
        opened.set_default_timeout(90_000)
        yield opened


@pytest.fixture
def page(window: Page) -> Iterator[Page]:
    """Fails the test if a script throws, or if the Content Security Policy had to block something of ours."""
    window.clear_console_messages()
    window.clear_page_errors()
    yield window
    logged = [line.text for line in window.console_messages(filter="all")]
    blocked = [line for line in logged if "Content Security Policy" in line and "frame-ancestors" not in line]
    assert (window.page_errors(filter="all"), blocked) == ([], [])
