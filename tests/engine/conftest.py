import pytest

from tests.engine.world import World
from tests.engine.world.storage import Storage


@pytest.fixture(scope="session")
def sqlite_storage(tmp_path_factory):
    storage = Storage(f"sqlite:///{tmp_path_factory.mktemp('engine')}/dagwright.db")
    yield storage
    storage.database.close()


@pytest.fixture(scope="session")
def postgresql_storage(postgres):
    storage = Storage(postgres.new_database())
    yield storage
    storage.database.close()


@pytest.fixture
def storage(request):
    """SQLite, unless the test is marked `on_both_databases`."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_storage")


@pytest.fixture
def world(storage):
    with World(storage) as world:
        yield world
