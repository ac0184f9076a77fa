from collections.abc import Iterator

import pytest

from dagwright.client.local import LocalClient
from dagwright.store.database import Database
from tests.history.seeding import Seeder, open_database


@pytest.fixture
def database(database_url: str) -> Iterator[Database]:
    opened = open_database(database_url)
    yield opened
    opened.close()


@pytest.fixture
def seeder(database: Database) -> Seeder:
    return Seeder(database)


@pytest.fixture
def client(database: Database) -> LocalClient:
    return LocalClient(database)
