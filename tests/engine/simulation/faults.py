"""What goes wrong around the operator. Each seed has its own mix, since one kind of fault can hide another."""

from collections import Counter

from tests.engine.world.api_server import is_over
from tests.engine.world.operators import Faults


class RandomFaults(Faults):
    def __init__(self, chance):
        self.chance, self.counts = chance, Counter()
        self._rates = {
            "crashes": chance.choice([0, 0.002, 0.006, 0.02]),
            "lost replies": chance.choice([0, 0.02, 0.15]),
            "slow calls": chance.choice([0, 0.05, 0.3]),
            "missing events": chance.choice([0, 0, 0.05, 0.4]),
            "late events": chance.choice([0, 0.05]),
            "repeated events": chance.choice([0, 0.1]),
        }

    def calm_down(self):
        self._rates.clear()

    def kills(self):
        return self._happens("crashes")

    def loses_reply(self):
        return self._happens("lost replies")

    def latency(self):
        return self.chance.uniform(0, 0.4) if self._happens("slow calls") else 0.002

    def event_delays(self):
        if self._happens("missing events"):
            return []
        first = self.chance.uniform(0, 6) if self._happens("late events") else 0.003
        return [first, self.chance.uniform(0, 3)] if self._happens("repeated events") else [first]

    def _happens(self, fault):
        if happens := self.chance.random() < self._rates.get(fault, 0):
            self.counts[fault] += 1
        return happens


class Troublemaker:
    """The faults that come at a time of their own."""

    def __init__(self, world, faults, seconds):
        self._world, self._faults, self._chance = world, faults, faults.chance
        world.restarts_after = self._chance.choice([0.1, 0.1, 1, 4])
        world.resync_seconds = self._chance.choice([7, 30])
        troubles = {
            "evictions": lambda: self._hit_pod(world.nodes.evict),
            "deleted pods": lambda: self._hit_pod(lambda name: world.delete(name, "pods")),
            "lost nodes": lambda: self._hit_pod(world.nodes.lose),
            "database outages": lambda: self._take_away("database_away"),
            "API outages": lambda: self._take_away("api_away"),
            "takeovers": world.depose,
        }
        for name in self._chance.choices(list(troubles), [4, 3, 1, 2, 2, 3], k=self._chance.randrange(7)):
            world.loop.call_later(self._chance.triangular(0, seconds * 0.7, 5), self._cause, name, troubles[name])

    def _cause(self, name, trouble):
        self._faults.counts[name] += bool(trouble())

    def _hit_pod(self, hit):
        if pods := [pod for pod in self._world.server.all("pods") if not is_over(pod)]:
            hit(self._chance.choice(pods)["metadata"]["name"])
        return pods

    def _take_away(self, flag):
        setattr(self._faults, flag, True)
        return self._world.loop.call_later(self._chance.uniform(0.5, 12), setattr, self._faults, flag, False)
