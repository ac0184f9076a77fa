"""What a graph and a timeline show, before they become SVG."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import pytest

from dagwright.api.tasks import AttemptRow, InstanceRow, TaskRow, Timeline, TimelineRow
from dagwright.core.records import Outcome
from dagwright.resources.status import State
from dagwright.ui.folding import MOST_EDGES, MOST_NODES
from dagwright.ui.graphs import draw
from dagwright.ui.timelines import chart


def task(name, *upstream, group=None, state=State.SUCCESS):
    return TaskRow(name, "script", True, group, False, list(upstream), state, {state: 1}, 1, "", "", None, None, None)


def names(drawing):
    return {shape.node.name for shape in drawing.shapes}


NESTED = [
    task("start"),
    task("a.b.one", "start"),
    task("a.b.two", "a.b.one", state=State.FAILED),
    task("a.three", "a.b.two"),
    task("v1.2", "a.three"),
    task("member", "start", group="declared"),
]


@pytest.mark.parametrize(
    ("opened", "search", "shown"),
    [
        ([], None, {"a", "declared"}),
        (["a"], None, {"a.b", "a.three", "declared"}),
        (["a.b", "declared"], None, {"a", "member"}),
        ([], "TWO", {"a.b.one", "a.b.two", "a.three", "declared"}),
    ],
)
def test_groups_fold_level_by_level(opened, search, shown):
    assert names(draw(NESTED, opened, search)) == {"start", "v1.2", *shown}


def test_a_folded_group_shows_its_failure():
    group = next(shape for shape in draw(NESTED, [], None).shapes if shape.node.name == "a")
    assert (group.state, group.caption) == (State.FAILED, "1/3 failed")


def test_folding_may_make_a_cycle():
    drawing = draw([task("g.first"), task("between", "g.first"), task("g.last", "between")], [], None)
    assert (names(drawing), len(drawing.layout.edges)) == ({"g", "between"}, 2)


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_is_bounded_has_its_failure_and_no_overlaps(seed):
    chance = random.Random(seed)
    size, degree = chance.choice([5, 60, 1000]), chance.choice([1, 2, 40])
    labels = [f"{chance.choice(['', 'x.', 'x.y.', 'z.'])}t{n}" for n in range(size)]
    failed = chance.choice(labels)
    tasks = [
        task(
            name,
            *chance.sample(labels[:n], min(n, degree)),
            state=State.FAILED if name == failed else State.SUCCESS,
        )
        for n, name in enumerate(labels)
    ]
    drawing = draw(tasks, ["x", "x.y", "z"], None)
    assert failed in names(drawing)
    assert len(drawing.shapes) + drawing.left_out == size
    assert len(drawing.shapes) <= MOST_NODES
    assert len(drawing.layout.edges) <= MOST_EDGES
    for a, b in combinations((shape.box for shape in drawing.shapes), 2):
        assert a.x + a.width <= b.x or b.x + b.width <= a.x or a.y + a.height <= b.y or b.y + b.height <= a.y


@pytest.mark.parametrize(
    ("state", "queued", "finished", "attempts", "spans"),
    [
        (State.PENDING, None, None, [], []),
        (State.QUEUED, 10, None, [(None, None)], [(10, 100, "wait")]),
        (State.RUNNING, 10, None, [(15, None)], [(10, 15, "wait"), (15, 100, "run")]),
        (State.UP_FOR_RETRY, 10, None, [(10, 20)], [(10, 20, "run"), (20, 100, "wait")]),
        (State.SUCCESS, 10, 41, [(10, 20), (30, 40)], [(10, 20, "run"), (20, 30, "wait"), (30, 40, "run")]),
        # A wait or an approval, which has no pod.
        (State.SUCCESS, 10, 50, [], [(10, 50, "wait")]),
        # Cleared at 60: nothing waited between the old try and then.
        (State.SUCCESS, 60, 70, [(10, 20), (65, 70)], [(10, 20, "run"), (60, 65, "wait"), (65, 70, "run")]),
    ],
)
def test_the_timeline_separates_waiting_from_running(state, queued, finished, attempts, spans):
    instance = InstanceRow("a", -1, state, "", "", 1, queued, None, finished, None)
    rows = [
        AttemptRow(
            "pod",
            "a",
            -1,
            1,
            1,
            0,
            start,
            end,
            Outcome.SUCCESS if end else None,
            "",
            "",
            None,
            took=start and (end or 100) - start,
        )
        for start, end in attempts
    ]
    (lane,) = chart(Timeline([TimelineRow(instance, rows)], 1, 10, None), now=100).lanes
    assert [(span.start, span.end, "run" if span.outcome else "wait") for span in lane.spans] == spans


def test_laying_out_needs_no_fonts_and_prints_nothing(tmp_path):
    code = (
        "from dagwright.ui.layout import Node, lay_out; a, b = Node('g.a', False, ('g',)), Node('b', True, ()); "
        "lay_out((a, b), ((a, b),))"
    )
    env = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "absent")}
    assert subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True).stderr == b""


def test_every_match_is_drawn_and_marked():
    tasks = [task(f"t{n}", f"t{n - 1}") for n in range(400)] + [task("g.t399"), task("g.other")]
    drawing = draw(tasks, [], "99", "t199")
    assert {shape.node.name for shape in drawing.shapes if shape.is_match} == {"t99", "t199", "t299", "t399", "g.t399"}
    assert [shape.node.name for shape in drawing.shapes if shape.has_focus] == ["t199"]


def test_a_finally_task_comes_after_the_work():
    drawing = draw([replace(task("alert"), final=True), task("a"), task("b", "a"), task("c")], [], None)
    assert drawing.shapes[-1].node.name == "alert"
    assert {first.name for first, _ in drawing.to_finals} == {"b", "c"}


def test_a_mapped_task_shows_a_failure_while_others_wait():
    mapped = replace(task("each", state=State.WAITING), mapped=True, counts={"waiting": 2, "failed": 1})
    assert [(shape.state, shape.caption) for shape in draw([mapped], [], None).shapes] == [(State.FAILED, "1/3 failed")]
