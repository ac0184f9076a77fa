"""What the pages of a run and its tasks say, as plain HTML. The visitor has every right, so the dialogs are there."""

import re
from html import unescape

import pytest
from aiohttp import ClientSession

from dagwright.api.access import GetRights, Rights
from dagwright.api.pools import ListPools, PoolRow
from dagwright.client.local import LocalClient
from dagwright.core import action_log
from dagwright.core.records import DagRecord, Instance, Outcome, ValueKind
from dagwright.resources.dagrun import Action
from dagwright.resources.status import AWAITING_APPROVAL, Phase, State
from dagwright.ui.server import serving
from tests.history.seeding import Seeder, open_database
from tests.ui.sample import MARKUP

TASKS = (
    {"name": "pay", "group": "g", "wait": {"approval": {}}},
    {"name": "book", "group": "g", "script": "true", "dependsOn": ["pay"], "pool": "db"},
    {"name": "sense", "script": "true", "sensor": {}},
)


class Allowed(LocalClient):
    is_local = False

    async def call(self, operation):
        if isinstance(operation, GetRights):
            return Rights(act=True, approve=True)
        return [PoolRow("db", 1, 1, 1, "")] if isinstance(operation, ListPools) else await super().call(operation)


@pytest.fixture
def history(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/history.db")
    yield Seeder(database)
    database.close()


@pytest.fixture
async def read(history):
    async with serving(Allowed(history.database)) as address, ClientSession(raise_for_status=True) as session:

        async def page(path):
            async with session.get(address + path) as response:
                html = await response.text()
            assert '<b class="injected">' not in html
            return re.sub(r"\s+", " ", unescape(html))

        yield page


def begin(history, phase=Phase.RUNNING, **fields):
    version = history.version(*TASKS, groups=[{"name": "g", "expand": {"who": ["x"]}}], params={"n": {"default": 71}})
    return history.run("etl", version, phase, name="r", uid="u", **fields)


async def test_banners_links_and_lists_are_about_one_item(history, read):
    run = begin(history)
    history.xcom(Instance(run.id, "g"), [{"who": ["north", MARKUP, "east"]}, None], "", kind=ValueKind.EXPANSION)
    history.instance(run, "pay", State.FAILED, 0)
    for index in (1, 2):
        history.instance(run, "pay", State.WAITING, index, reason=AWAITING_APPROVAL, message=f"Pay {index}?")
    history.instance(run, "book", State.QUEUED, 1, reason="PoolNotFound", queued_at=1)
    history.attempt(Instance(run.id, "book", 2))
    history.commit()

    graph = await read(f"run?run=r~{run.id}")
    assert re.search(r"pay\[1\] needs approval.*?Pay 1\?.*?href=\"([^\"]*)", graph)[1].endswith("task=pay&index=1")
    assert "book[1] cannot start" in graph
    assert 'run/act?run=r"' in graph
    assert "task?run=r&task=book&index=1" in await read("task?run=r&task=pay&index=1")
    for path in ("task?run=r&task=pay&index=2", "run/tasks?run=r&task=PA", "run/timeline?run=r&sort=name"):
        assert '{"who": "east"}' in await read(path)
    dropped = await read("task?run=r&task=book&index=2")
    assert ("Log of try 1" in dropped, "Mark failed" in dropped) == (True, False)
    assert "pool?pool=db" in await read("pools")
    assert "task?run=r&task=book&index=1" in await read("pool?pool=db")


async def test_dialogs_and_details_say_what_is_so(history, read):
    mark = Action.model_validate({"id": "1", "type": "markFailed", "tasks": ["pay"], "requestedBy": "ann"})
    actions = action_log.with_switch(action_log.with_action([], mark, "Applied", "", 1, 1), "cancel", "bob", 2)
    run = begin(history, Phase.CANCELLED, actions=actions, requested_by="cy")
    for task in TASKS:
        history.instance(run, task["name"], State.CANCELLED)
    history.save(DagRecord("default", "etl", version="newer"))
    history.run("etl", None, Phase.PENDING, name="pending")
    history.run("etl", None, Phase.CANCELLED, name="never")
    history.commit()

    task = await read("task?run=r&task=sense")
    assert ("stay cancelled" in task, "run goes on" in task, "The Dag has changed" in task) == (True, False, True)
    assert "cannot be retried" in await read("run?run=pending")
    assert "Rerun all" not in await read("run?run=never")
    details = re.sub(r"(<[^>]*>| )+", " ", await read("run/details?run=r"))
    for text in ("n default 71", "Requested by cy", "Cancel The run bob", "Mark failed pay ann"):
        assert text in details


async def test_polls_are_numbered_and_a_log_is_searched(history, read):
    instance = history.instance(begin(history), "sense", State.WAITING)
    polls = [history.attempt(instance, Outcome.AGAIN) for _ in range(2)]
    polls[1].try_number = 1
    history.commit()
    await history.log(polls[0], f"ahead\n\x1b[31m{MARKUP} Fault\n{'.' * 200_000}\nfault, a fault\n".encode())

    assert re.findall(r">Try (.*?)</a>", await read("task?run=r&task=sense")) == ["1, poll 2", "1, poll 1"]
    found = await read(f"log/search?run=r&task=sense&attempt={polls[0].name}&text=FAULT")
    assert f'ahead {MARKUP} <mark id="match">Fault</mark>' in found
    following = re.search(r'/(log/search[^"]*)">Next match', found)[1]
    assert '<mark id="match">fault</mark>, a <mark>fault</mark>' in await read(following)
