"""What the tests of artifacts share."""

from dagwright.core.artifacts import ids_in
from dagwright.core.records import CacheEntry, ValueKind
from dagwright.store import queries, values

PAST_A_SWEEP = 1000


def pulled(name, key="file"):
    return f"{{{{ ti.xcom_pull('{name}', key='{key}') }}}}"


def named_artifacts(world):
    """The ids in the kept runs' XComs and in the cache. It reads the values themselves, and not their holds."""
    database, texts = world.storage.database, []
    for run in world.records():
        after = None
        while page := values.page_of_run(database, run.id, ValueKind.XCOM, after):
            texts += (value.text for value in page.values())
            after = next(reversed(page))
    texts += (text for entry in queries.select(database, CacheEntry) for text, _ in entry.result["xcoms"].values())
    return ids_in(" ".join(texts))
