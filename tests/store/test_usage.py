"""The database's count of each namespace's values stays equal to what is stored."""

import gzip
from collections import Counter

import pytest
import sqlalchemy as sa

from dagwright.core.records import Value, ValueKind
from dagwright.store import deleting, tables
from dagwright.store.changes import Changes, ValueGroup, commit
from dagwright.store.usage import usage_by_namespace, usage_of_keys
from dagwright.store.usage_triggers import cost_of
from tests.history.seeding import Seeder
from tests.store import sample
from tests.store.sample import db

GROUP = ValueGroup(1, ValueKind.XCOM, "pay", -1)


def recounted(database):
    rows = sa.select(tables.runs.c.namespace, *tables.values.c["task", "key", "size"])
    usage = Counter()
    with database.read() as connection:
        for namespace, *value in connection.execute(rows.where(tables.runs.c.id == tables.values.c.run_id)):
            usage[namespace] += cost_of(*value)
        for namespace, cost in connection.execute(sa.select(*tables.variables.c["namespace", "cost"])):
            usage[namespace] += cost
    return usage


def test_usage_follows_every_kind_of_change_and_a_repeated_commit_counts_once(database):
    seeder = Seeder(database, first_id=10)
    seeder.xcom(seeder.instance(seeder.run("dag", None, namespace="other"), "task"), "x" * 500)
    seeder.commit()
    seen = [usage_by_namespace(database)]
    for change in (
        lambda changes: changes.put(GROUP, "schlüssel", Value("é" * 1000, 0)),
        lambda changes: changes.put(GROUP, "schlüssel", Value("1", 0)),
        lambda changes: changes.put(GROUP, "schlüssel", None),
        lambda changes: changes.empty(GROUP),
    ):
        change(changes := Changes())
        writes = changes.freeze()
        commit(database, writes)
        commit(database, writes)
        seen.append(usage_by_namespace(database))
        assert seen[-1] == recounted(database) != seen[-2]
    deleting.delete_runs(database, [1])
    assert usage_by_namespace(database) == recounted(database) != seen[-1]


def test_the_usage_of_keys_is_what_deleting_them_frees(database):
    sample.put(database, {"a": "1" * 100, "b": "2" * 200})
    before, named = usage_by_namespace(database)["default"], usage_of_keys(database, GROUP, ["a", "unknown"])
    (changes := Changes()).put(GROUP, "a", None)
    commit(database, changes.freeze())
    assert before - usage_by_namespace(database)["default"] == named > 100


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_a_restored_database_has_its_usage_and_goes_on_counting(revision, database_url, connect, key_file):
    db("restore", database_url, key_file, stdin=gzip.compress((sample.FIXTURES / f"{revision}.jsonl").read_bytes()))
    database = connect()
    assert (before := usage_by_namespace(database)) == recounted(database) != {}
    sample.put(database, {"more": "1"})
    assert usage_by_namespace(database) == recounted(database) != before
