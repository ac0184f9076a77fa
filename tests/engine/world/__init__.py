"""The real engine, store and Kubernetes adapters, against an imitation of the API server and its nodes.

Time is virtual, and passes only in `World.wait` and its kin, so tests are plain functions that never sleep.
"""

from tests.engine.world.nodes import Act
from tests.engine.world.storage import on_both_databases
from tests.engine.world.world import World, python, task

__all__ = ["Act", "World", "on_both_databases", "python", "task"]
