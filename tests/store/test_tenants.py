from contextlib import closing
from datetime import UTC, datetime

from dagwright.core.records import UNMAPPED, RunRecord, RunType, Value, ValueKind
from dagwright.store import values
from dagwright.store.changes import Changes, ValueGroup, commit
from dagwright.store.database import Database
from dagwright.store.encryption import new_key

DATE = datetime(2026, 3, 1, tzinfo=UTC)


def test_an_earlier_xcom_is_found_only_in_the_same_dag_of_the_same_namespace(database_url):
    owners = [("ours", "dag"), ("theirs", "dag"), ("ours", "other"), ("ours", "dag")]
    *earlier, asking = runs = [
        RunRecord(number, namespace, f"run-{number}", dag, RunType.MANUAL, 0, logical_date=DATE)
        for number, (namespace, dag) in enumerate(owners, start=1)
    ]
    changes = Changes(saved=dict.fromkeys(runs))
    for run in earlier:
        changes.put(ValueGroup(run.id, ValueKind.XCOM, "task", UNMAPPED), "key", Value("1", 0))

    with closing(Database(database_url, new_key())) as database:
        database.prepare()
        commit(database, changes.freeze())

        assert values.latest_run_with(database, asking, DATE, "task", "key") == earlier[0].id
