"""Effects that follow a commit."""

from dagwright.store import queries
from tests.engine.world import on_both_databases, task

FILES = {"a.txt": "text"}


@on_both_databases
def test_an_effect_survives_a_crash_between_its_commit_and_its_delivery(world):
    run = world.begin(task("a"), files=FILES)
    world.started("a")
    world.until(lambda: world.server.objects["configmaps"])
    handle = world.server.handle

    def die_at_the_delete(method, path, *rest):
        if method == "DELETE" and "/configmaps/" in path:
            world.server.handle = handle
            world.stop()
            return {}
        return handle(method, path, *rest)

    world.server.handle = die_at_the_delete
    world.until(lambda: not world.operator.is_alive)
    assert world.record(run).phase == "Succeeded"
    assert len(world.server.objects["configmaps"]) == 1
    world.start()
    world.wait(5)
    assert (world.server.objects["configmaps"], queries.outbox_entries(world.storage.database)) == ({}, [])


def test_an_effect_waits_for_its_commit_and_is_retried_without_holding_up_others(world):
    delivered, failures = [], [OSError(), OSError()]

    async def deliver(entry):
        if entry.payload["flaky"] and failures:
            raise failures.pop()
        delivered.append(entry.payload["flaky"])

    world.wait(1)
    world.expected_errors = OSError
    outbox = world.operator.engine.outbox
    outbox.register("test", deliver)
    world.faults.database_away = True
    for flaky in (True, False):
        world.loop.call_soon(outbox.add, "default", "test", {"flaky": flaky})
    world.wait(10)
    assert delivered == []
    world.faults.database_away = False
    world.wait(10)
    assert (delivered, queries.outbox_entries(world.storage.database)) == ([False, True], [])
