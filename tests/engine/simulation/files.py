"""Tasks that pass files, with the cache, reruns and retention, under the same faults. No artifact is lost or leaked."""

import random
from collections import Counter

from dagwright.store import tables
from tests.engine.files import PAST_A_SWEEP, named_artifacts, pulled
from tests.engine.simulation.faults import RandomFaults, Troublemaker
from tests.engine.world import Act, World, python, task

_TROUBLED_SECONDS = 60
_LOSSES = ("ArtifactNotFound", "ArtifactDamaged", "OtherDag", "InternalError")


def simulate_files(seed, storage):
    """Raises if a promise is broken. Gives the counts of what happened."""
    faults = RandomFaults(random.Random(f"faults {seed}"))
    with World(storage, faults) as world:
        pipeline = _Pipeline(world, random.Random(f"files {seed}"))
        Troublemaker(world, faults, _TROUBLED_SECONDS)
        for _ in range(_TROUBLED_SECONDS // 5):
            world.wait(5)
            pipeline.check_nothing_is_lost()
        faults.calm_down()
        world.until(pipeline.is_over, within=7200)
        pipeline.check_nothing_is_lost()
        hits = sum(each.reason == "Cached" for run in world.records() for each in world.instances(run.name).values())
        world.resync_seconds = 3600  # The rest is a long wait.
        world.restart()
        world.wait(6 * PAST_A_SWEEP)
        pipeline.check_nothing_is_lost()
        rows = {row["id"] for row in storage.backup()[tables.artifacts]}
        assert world.store.contents.keys() == rows == named_artifacts(world), "An artifact has leaked"
        return faults.counts + world.store.counts + Counter({"cache hits": hits})


class _Pipeline:
    def __init__(self, world, chance):
        self._world, self._chance, self._steered = world, chance, set()
        tasks = [
            self._task("make"),
            self._task("each", "make", expand={"n": [0, 1]}),
            self._task("join", "each"),
        ]
        world.dag(*tasks, retention={"history": chance.choice(["1s", "1s", "30d"])})
        world.nodes.on_start = self._check_inputs
        for _ in range(chance.randint(2, 4)):
            world.loop.call_later(chance.uniform(0, _TROUBLED_SECONDS - 10), world.trigger)
        for _ in range(chance.randint(0, 6)):
            world.loop.call_later(chance.uniform(3, _TROUBLED_SECONDS - 1), self._steer)

    def _task(self, name, *after, **fields):
        chance = self._chance
        fields |= {"cache": {"key": "fixed", "ttl": chance.choice(["15s", "1d"])}} if chance.random() < 0.5 else {}
        fields |= {"inputs": {each: pulled(each) for each in after}, "retries": 2, "retryDelay": "1s"}
        self._world.acts[name] = self._act
        return chance.choice([task, python])(name, *after, outputs=["file"], **fields)

    def _act(self, start):
        async def push_another(api):
            await api.push("another", await self._world.store.upload(api, "another", "another"))

        first = push_another if self._chance.random() < 0.3 else None
        return Act(
            self._chance.choice([0.1, 2]), int(self._chance.random() < 0.15), None, first, files={"file": start.pod}
        )

    def _steer(self):
        world, chance = self._world, self._chance
        if not (runs := sorted(world.server.objects["dagruns"])):
            return
        run, name = chance.choice(runs), chance.choice(["make", "each", "join"])
        move = chance.choice(["rerun", "rerun", "dropCache", "clear", "cancel", "delete"])
        if move == "rerun":
            world.trigger(basedOn={"run": run, "from": name})
        elif move == "cancel":
            world.edit(run, cancel=True)
        elif move == "delete":
            world.delete(run)
        else:
            self._steered |= {run} if move == "clear" else set()
            world.ask(run, move, name, downstream=move == "clear")

    def _check_inputs(self, start):
        """A file holds the name of the pod that wrote it."""
        for name, got in (start.inputs or {}).items():
            for index, pod in enumerate(got) if isinstance(got, list) else [(-1, got)]:
                writer = next((each for each in self._world.ran(name) if each.pod == pod), None)
                assert writer or start.run in self._steered, f"A success has no output, and {start.pod} has read {pod}"
                if not writer:
                    continue
                assert not writer.act.exit and writer.index == index, f"{start.pod} has read a failed try's file"
                later = (each for each in self._world.ran(name) if (each.run, each.index) == (start.run, index))
                is_last = all(each.started <= writer.started for each in later)
                assert is_last or start.run in self._steered, f"{start.pod} has read an earlier try's file"

    def check_nothing_is_lost(self):
        world = self._world
        assert named_artifacts(world) <= world.store.contents.keys(), "An artifact that a value names is lost"
        for run in world.records():
            for each in world.instances(run.name).values():
                assert each.reason not in _LOSSES, f"An artifact is lost: {run.name} {each.task} {each.message}"
                if each.state == "success" and not run.removed_by:
                    assert world.xcom(run.name, each.task, "file", each.map_index), "A success has no output"

    def is_over(self):
        world = self._world
        is_up = world.operator and world.operator.is_alive and world.operator.engine.started
        return is_up and not world.pods and all(map(world.is_finished, world.server.objects["dagruns"]))
