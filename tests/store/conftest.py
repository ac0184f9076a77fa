from contextlib import ExitStack, closing

import pytest

from dagwright.store.database import Database
from tests.history.seeding import KEY
from tests.store.sample import fill


@pytest.fixture
def connect(database_url):
    """Opens the database as one more process would."""
    with ExitStack() as stack:
        yield lambda *keys, url=database_url: stack.enter_context(closing(Database(url, *keys or [KEY])))


@pytest.fixture
def database(connect):
    made = connect()
    made.lead()
    fill(made)
    return made


@pytest.fixture(params=["to-sqlite", "to-postgresql"])
def other_url(request, tmp_path):
    if request.param == "to-sqlite":
        return f"sqlite:///{tmp_path}/other.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def key_file(tmp_path):
    (file := tmp_path / "key").write_bytes(KEY + b"\n")
    return f"--key-file={file}"
