import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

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


# Not for the session: while Playwright runs, no asynchronous test can.
@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as started:
        yield started


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Fails the test if a script throws, or if the Content Security Policy had to block something of ours."""
    faults: list[str] = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", lambda line: faults.append(line.text) if "Content Security Policy" in line.text else None)
        yield opened
    assert [fault for fault in faults if "frame-ancestors" not in fault] == []
