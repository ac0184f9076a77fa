"""A history with something of every kind that the pages show."""

import time

from dagwright.core.records import Outcome, ValueKind
from dagwright.resources.status import Phase, State
from dagwright.store.database import Database
from tests.history.seeding import Seeder

MARKUP = """</pre></textarea>"'><img src=x onerror="document.title='run'"><b class="injected">bold</b>"""
SECRET = "a sensitive value"
LONG_LOG = "".join(f"line {number}\n" for number in range(120_000))

TASKS = (
    {"name": "extract", "script": "extract {{ ds }}", "description": MARKUP},
    {"name": "checks.schema", "script": "true", "dependsOn": ["extract"]},
    {"name": "checks.volume", "script": "true", "dependsOn": ["checks.schema"]},
    {"name": "convert", "script": "true", "expand": {"n": [1, 2, 3]}, "dependsOn": ["extract"]},
    {"name": "load", "script": "true", "dependsOn": ["convert", "checks.volume"]},
    {"name": "report", "script": "true", "dependsOn": ["load"]},
)
PARAMS = {
    "currency": {"default": "EUR", "schema": {"enum": ["EUR", "USD"]}, "description": "What to pay in."},
    "limit": {"default": 10, "schema": {"type": "integer", "minimum": 1}},
    "dryRun": {"default": False},
    "regions": {"default": ["eu", "us"]},
    "remark": {"default": MARKUP, "description": MARKUP},
}


async def seed(database: Database) -> Seeder:
    """The Dag `sales`, with the runs `good`, `bad` and `busy`, and a Dag `wide` with the run `wide`."""
    seeder = Seeder(database)
    version = seeder.version(*TASKS, params=PARAMS, description=MARKUP)

    def begin(name: str, phase: Phase, **fields):
        run = seeder.run("sales", version, phase, name=name, **fields)
        extract = seeder.instance(run, "extract")
        attempt = seeder.attempt(extract)
        for task in ("checks.schema", "checks.volume"):
            seeder.attempt(seeder.instance(run, task), created_at=time.time() - 584)
        for index in range(3):
            seeder.attempt(seeder.instance(run, "convert", map_index=index), created_at=time.time() - 584 + index)
        return run, extract, attempt

    good, extract, long = begin("good", Phase.SUCCEEDED, conf={"remark": MARKUP})
    for task in ("load", "report"):
        seeder.attempt(seeder.instance(good, task))
    seeder.xcom(extract, {"note": MARKUP, "rows": 2**63 + 1})
    seeder.xcom(extract, MARKUP, key=MARKUP)
    seeder.xcom(extract, SECRET, key="token", sensitive=True)
    seeder.xcom(extract, {"script": MARKUP, "env": {"DAY": "2026-03-01"}}, key=long.name, kind=ValueKind.RENDERED)

    bad, *_ = begin("bad", Phase.FAILED)
    load = seeder.instance(bad, "load", State.FAILED, reason="Error", message=f"Exit code 1. {MARKUP}")
    first, second = (
        seeder.attempt(load, Outcome.FAILED, reason="Error", exit_code=1, created_at=time.time() - ago)
        for ago in (575, 560)
    )
    seeder.instance(bad, "report", State.UPSTREAM_FAILED)

    busy, *_ = begin("busy", Phase.RUNNING)
    seeder.attempt(seeder.instance(busy, "load", State.RUNNING), None, created_at=time.time() - 570)
    seeder.instance(busy, "report", State.PENDING)

    names = [f"step-{number:03}" for number in range(300)]
    wide = seeder.run("wide", seeder.version(*({"name": n, "empty": True} for n in names), chains=[names]), name="wide")
    for name in names:
        seeder.instance(wide, name)
    seeder.commit()
    await seeder.log(long, LONG_LOG.encode())
    await seeder.log(first, b"the first try\n")
    await seeder.log(second, f"the second try\n\x1b[31m{MARKUP}\x1b[0m\n".encode())
    return seeder
