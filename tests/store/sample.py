"""A small database with a row in every table, and ways to compare one.

`python -m tests.store.sample` writes it to fixtures/, under the current schema's revision. Once a release has that
schema, its file stays as it is: every later migration is tested against it.
"""

import asyncio
import base64
import gzip
import subprocess
import tempfile
import zlib
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from click.testing import CliRunner

from dagwright.cli.main import main
from dagwright.core.records import (
    ArtifactRecord,
    AssetEvent,
    BackfillRecord,
    CacheEntry,
    DagRecord,
    OutboxEntry,
    RunType,
    Value,
    ValueKind,
    VariableRecord,
)
from dagwright.resources.status import Phase, State
from dagwright.store import backups, removed_spans, tables
from dagwright.store.artifacts import holds
from dagwright.store.changes import Changes, ValueGroup, commit
from dagwright.store.database import Database
from dagwright.store.schema import REVISION
from dagwright.store.sealing import SEALED
from dagwright.store.values import open_value
from tests.history.seeding import Seeder, open_database
from tests.support.databases import Postgres

FIXTURES = Path(__file__).with_name("fixtures")
PARAMS = {"z": 2**63 + 1, "a": "nul \0, quote ', emoji 🦆"}
VALUES = {"return_value": '{"iban":"secret-xcom","n":9223372036854775809}', "job": '"secret-state"'}
LOG = b"paid \xff\n"
MESSAGE, NOTE, DETAILS = "no account secret-message", "secret-note", {"rows": "secret-details"}
RESULTS = {"score": "secret-result"}
VARIABLE = b"secret-variable"
ARTIFACT, ARTIFACT_KEY = "artifact-" + "a" * 32, b"secret-key-of-an-artifact-32-byt"
ATTEMPT = "pod-1b15d5d79c"
WATERMARK = datetime(2026, 3, 1, tzinfo=UTC)


def fill(database: Database) -> None:
    seeder = Seeder(database)
    version = seeder.version({"name": "pay", "script": "true"})
    seeder.save(DagRecord("default", "payouts", version=version, watermark=WATERMARK))
    seeder.save(BackfillRecord("backfill-uid", "default", "march"))
    private = {"conf": PARAMS, "message": MESSAGE, "actions": [{"id": "a", "note": NOTE}]}
    private |= {"results": RESULTS, "requested_by": "ana"}
    done = seeder.run("payouts", version, uid="run-uid", run_type=RunType.SCHEDULED, **private)
    paid = seeder.instance(done, "pay", message=MESSAGE)
    attempt = seeder.attempt(paid, message=MESSAGE)
    seeder.xcom(paid, {"iban": "secret-xcom", "n": 2**63 + 1})
    seeder.xcom(paid, "secret-state", "job", kind=ValueKind.STATE)
    seeder.save(AssetEvent(7, "default", "ledger", "payouts", done.name, "pay", -1, 1_772_323_200.25, DETAILS))
    seeder.attempt(seeder.instance(seeder.run("payouts", version, Phase.RUNNING), "pay", State.RUNNING), None)
    seeder.save(OutboxEntry(8, "default", "remove-files", {"name": "payouts-files"}))
    seeder.save(VariableRecord("default", "last", 123, 1_772_323_200.5, VARIABLE))
    seeder.save(
        ArtifactRecord(ARTIFACT, "default", "payouts", attempt.name, "ledger.csv", 3, False, True, ARTIFACT_KEY, 0)
    )
    xcoms = {"xcoms": {"file": [f'"{ARTIFACT} secret-cached"', False]}, "skips": [], "assetUpdates": None}
    seeder.save(CacheEntry("c" * 64, "default", "payouts", "pay", -1, done.name, 1_772_323_200.5, 4e9, xcoms))
    seeder.commit()
    with database.write() as connection:
        holds.hold_for_cache(connection, "c" * 64, [ARTIFACT], 1_772_323_200.5)
    removed_spans.extend(database, [done.id])
    asyncio.run(seeder.log(attempt, LOG))


def put(database: Database, texts: dict[str, str]) -> None:
    freeze(database, texts)()


def freeze(database: Database, texts: dict[str, str]):
    changes = Changes()
    for key, text in texts.items():
        changes.put(ValueGroup(1, ValueKind.XCOM, "pay", -1), key, Value(text, 0))
    return partial(commit, database, changes.freeze())


def values_of(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return {row.key: open_value(database, row).text for row in connection.execute(sa.select(tables.values))}


def logs_of(database: Database) -> list[bytes]:
    with database.read() as connection:
        pieces = connection.execute(tables.logs.select().order_by(*tables.logs.primary_key)).mappings().all()
    return [zlib.decompress(SEALED[tables.logs].open(database.cipher, piece, "data")) for piece in pieces]


def dumps_of(database: Database, url: str) -> list[bytes]:
    """SQLite's files or the output of pg_dump, and a backup."""
    if database.volume:
        file = Path(database.engine.url.database)
        # By another process: closing the file in this one would drop SQLite's locks on it.
        dump = subprocess.check_output(["cat", *file.parent.glob(f"{file.name}*")])
    else:
        dump = subprocess.check_output([Postgres.program("pg_dump"), url])
    return [dump, gzip.decompress(db("backup", url).stdout_bytes)]


def shows(dump: bytes, secret: bytes) -> bool:
    """Whether the secret is there as it is, in hex or in base64."""
    in_base64 = (base64.b64encode(secret[start : start + 9]) for start in range(3))
    return any(spelling in dump for spelling in (secret, secret.hex().encode(), *in_base64))


def rows_of(database: Database) -> dict[str, list[tuple[object, ...]]]:
    """All but the epoch, which a copy raises."""
    with database.read() as connection:
        return {
            name: sorted(map(tuple, connection.execute(sa.select(*(c for c in table.c if c.name != "epoch")))), key=str)
            for name, table in tables.metadata.tables.items()
        }


def db(command: str, url: str, *args: object, stdin: bytes = b"", exits: int = 0):
    """Runs `dagwright db`."""
    words = ["db", command, f"--database-url={url}", *map(str, args)]
    result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == exits, result.stderr
    return result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(made := open_database(f"sqlite:///{folder}/sample.db"))
        (FIXTURES / f"{REVISION}.jsonl").write_bytes(b"".join(backups.back_up(made)))
        made.close()
