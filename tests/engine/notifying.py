"""What the tests of notifications and of their delivery share."""

from tests.engine.world import task

FAILED = [{"connection": "hook", "events": ["failed"]}]
BROKEN = task("a", trigger={"dag": "absent"})


def heard(world, connection="hook"):
    world.wait(10)
    return world.receivers.events(connection)
