"""What the tests of actions have in common."""

RETRY = {"onlyFailed": True, "downstream": True}


def then_runs(world, run, *action, **fields):
    """The tasks that run after the action."""
    before = len(world.executions)
    assert world.act(run, *action, **fields)["result"] == "Applied"
    world.finish(run)
    return world.order()[before:]
