"""No artifact is lost or leaked under random faults, and the simulation notices when one is."""

from functools import partial

import pytest

from dagwright.engine.artifact_removal import ArtifactRemoval
from tests.engine import simulation
from tests.engine.simulation.files import simulate_files

SEEDS = 16
simulate_all = partial(simulation.simulate_all, simulate=simulate_files, option=" --files")


def test_no_seed_loses_or_leaks_an_artifact(storage):
    simulate_all(range(SEEDS), storage)


def test_nor_on_postgresql(postgresql_storage):
    simulate_all(range(SEEDS, SEEDS + 3), postgresql_storage)


def holds_nothing_for_the_cache(patch):
    patch.setattr("dagwright.store.artifacts.holds.hold_for_cache", lambda *_: None)


def never_sweeps(patch):
    patch.setattr(ArtifactRemoval, "sweep_soon", lambda *_: None)


def succeeds_before_the_outputs_are_stored(patch):
    patch.setattr("dagwright.kube.helpers._has_helper", lambda _: False)


@pytest.mark.parametrize(
    ("sabotage", "complaint"),
    [
        (holds_nothing_for_the_cache, "is lost"),
        (never_sweeps, "has leaked"),
        (succeeds_before_the_outputs_are_stored, "A success has no output"),
    ],
)
def test_the_simulation_catches_an_engine_that(storage, monkeypatch, sabotage, complaint):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        simulate_all(range(SEEDS), storage)
