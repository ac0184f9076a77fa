"""Files between tasks: when they appear, who may read them, and when they go."""

import asyncio
import json

import pytest

from dagwright.core.failures import TaskError
from dagwright.engine.artifacts import Upload
from dagwright.kube.helpers import INPUTS, OUTPUTS
from dagwright.store import tables
from tests.engine.files import PAST_A_SWEEP, named_artifacts, pulled
from tests.engine.world import Act, on_both_databases, python, task

either_kind = pytest.mark.parametrize("kind", [task, python])
MAKE = task("make", outputs=["file"])
USE = task("use", "make", inputs={"got": pulled("make")})


def containers(pod):
    return [each["name"] for field in ("initContainers", "containers") for each in pod["spec"].get(field, ())]


def failure(world, run, name):
    instance = world.instances(run)[name]
    assert instance.state == "failed"
    return f"{instance.reason}: {instance.message}"


@on_both_databases
@either_kind
def test_a_file_goes_from_an_output_to_an_input(world, kind):
    world.acts["make"] = Act(files={"file": "content"})
    run = world.run(kind("make", outputs=["file"]), kind("use", "make", inputs={"got": pulled("make")}))
    assert world.started("use").inputs == {"got": "content"}
    assert (world.xcom(run, "make", "file")["size"], world.status(run)["phase"]) == (7, "Succeeded")


def test_only_a_task_that_has_files_and_no_python_gets_a_helper(world):
    world.acts["make"] = world.acts["own"] = Act(files={"file": "content"})
    own = python("own", "use", inputs={"got": pulled("make")}, outputs=["file"])
    world.run(MAKE, USE, own, task("plain", "own"))
    assert list(map(containers, world.nodes.created)) == [["main", OUTPUTS], [INPUTS, "main"], ["main"], ["main"]]


def test_a_mapped_tasks_files_arrive_as_a_list_and_can_be_mapped_over(world):
    world.acts["make"] = lambda start: Act(files={"file": f"part {start.index}"})
    each = task("each", "make", expand={"part": pulled("make")}, inputs={"got": "{{ item.part }}"})
    world.run(MAKE | {"expand": {"n": [0, 1]}}, USE, each)
    assert world.started("use").inputs == {"got": ["part 0", "part 1"]}
    assert sorted(start.inputs["got"] for start in world.ran("each")) == ["part 0", "part 1"]


def test_a_missing_output_fails_the_task_and_shows_none_of_the_others(world):
    world.acts["make"] = Act(files={"file": "content"})
    run = world.run(task("make", outputs=["file", "model"]))
    assert failure(world, run, "make") == "MissingOutput: The task has not written model"
    assert world.xcom(run, "make", "file") is None


@pytest.mark.parametrize(("code", "state"), [(1, "failed"), (99, "skipped")])
def test_nothing_is_stored_of_a_task_that_does_not_succeed(world, code, state):
    world.acts["make"] = Act(exit=code, files={"file": "content"})
    run = world.run(MAKE)
    world.until(lambda: not world.pods)
    assert (world.states(run), world.store.contents) == ({"make": state}, {})


def test_a_task_that_is_evicted_before_its_outputs_are_stored_runs_again(world):
    world.acts["make"] = lambda start: Act(files={"file": f"try {start.try_number}"})
    run = world.begin(MAKE | {"retries": 1, "retryDelay": "1s"}, USE)
    while not world.storage.backup()[tables.artifacts]:
        world.wait(0.05)
    world.nodes.evict(world.pods[0])
    assert world.finish(run) == "Succeeded"
    assert world.started("use").inputs == {"got": "try 2"}


def test_the_files_of_a_failed_try_are_never_read_and_soon_go(world):
    async def push_a_file(api):
        await api.push("file", await world.store.upload(api, "file", "of the failed try"))

    world.acts["make"] = [Act(first=push_a_file, exit=1), Act(files={"file": "good"})]
    world.run(python("make", outputs=["file"], retries=1), USE)
    world.wait(60)
    assert (world.started("use").inputs, list(world.store.contents.values())) == ({"got": "good"}, ["good"])


def test_a_file_that_has_not_arrived_cannot_be_declared_stored_or_be_read(world):
    async def cheat(api):
        await api.begin_artifacts([Upload(artifact, "model", 5, False)])
        for call in (api.finish_artifacts({artifact: "sha256:" + "0" * 64}), api.open_artifacts([(artifact, "model")])):
            with pytest.raises(TaskError, match="model") as refusal:
                await call
            reasons.append(refusal.value.reason)

    artifact, reasons = "artifact-" + "1" * 32, []
    world.acts["a"] = Act(first=cheat)
    world.run(python("a"))
    assert reasons == ["ArtifactTransferFailed", "ArtifactNotFound"]


def test_a_full_quota_names_the_file_and_room_is_made_from_deleted_runs(world):
    world.limit(namespaceArtifactBytes=30_000)
    world.acts["make"] = Act(files={"file": "x" * 20_000})
    first, second = world.run(MAKE), world.run(MAKE)
    assert failure(world, second, "make").startswith("ArtifactQuotaExceeded: There is no room for file (20,000 bytes)")
    world.delete(first)
    assert world.status(world.run(MAKE))["phase"] == "Succeeded"
    assert len(world.store.contents) == 1


@pytest.mark.parametrize(("readers", "phase"), [([], "Failed"), (["other"], "Succeeded")])
def test_a_copied_reference_opens_only_what_the_dag_may_read(world, readers, phase):
    world.acts["make"] = Act(files={"file": "content"})
    reference = world.xcom(world.run(MAKE, xcomReaders=readers), "make", "file")
    world.dag(task("use", inputs={"got": "{{ params.file }}"}), name="other", params={"file": {}})
    run = world.trigger("other", params={"file": reference})
    assert world.finish(run) == phase
    assert readers or failure(world, run, "use").startswith("OtherDag: file belongs to the Dag dag")


def test_a_file_passes_to_a_triggered_dag_and_back_in_its_results(world):
    world.acts["make"], world.acts["inner"] = Act(files={"file": "down"}), Act(files={"file": "up"})
    inner = task("inner", inputs={"got": "{{ params.data }}"}, outputs=["file"])
    world.dag(inner, name="child", params={"data": {}}, results={"model": pulled("inner")})
    call = task("call", "make", trigger={"dag": "child", "wait": True, "params": {"data": pulled("make")}})
    world.run(MAKE, call, task("use", "call", inputs={"got": "{{ ti.xcom_pull('call', key='results').model }}"}))
    assert [world.started(name).inputs["got"] for name in ("inner", "use")] == ["down", "up"]


def test_a_reference_that_a_dag_may_not_read_does_not_open_by_being_passed_on(world):
    world.acts["make"] = Act(files={"file": "content"})
    reference = world.xcom(world.run(MAKE), "make", "file")
    world.dag(task("use", inputs={"got": "{{ params.data }}"}), name="child", params={"data": {}})
    call = task("call", trigger={"dag": "child", "wait": True, "params": {"data": json.loads(json.dumps(reference))}})
    assert world.status(world.run(call, name="other"))["phase"] == "Failed"
    assert not world.ran("use")


@on_both_databases
def test_files_go_with_the_last_history_that_names_them(world):
    world.acts["make"] = lambda start: Act(files={"file": start.run})
    first = world.run(MAKE, USE, retention={"history": "30m"})
    world.wait(1200)
    rerun = world.trigger(basedOn={"run": first, "from": "use"})
    world.finish(rerun)
    world.wait(1.6 * PAST_A_SWEEP)
    assert ([each.name for each in world.records()], list(world.store.contents.values())) == ([rerun], [first])
    world.finish(latest := world.trigger())
    world.wait(4 * PAST_A_SWEEP + 3600)
    assert list(world.store.contents.values()) == [latest]
    assert {row["id"] for row in world.storage.backup()[tables.artifacts]} == named_artifacts(world)


def test_a_file_that_a_running_task_has_stored_is_kept_before_it_is_pushed(world):
    async def slowly(api):
        reference = await world.store.upload(api, "file", "content")
        await asyncio.sleep(2 * PAST_A_SWEEP)
        await api.push("file", reference)

    world.acts["make"] = Act(first=slowly)
    world.run(python("make"), USE)
    assert world.started("use").inputs == {"got": "content"}


def test_what_cannot_be_deleted_now_is_deleted_later(world):
    world.acts["make"], world.store.is_away = Act(files={"file": "content"}), True
    run = world.run(MAKE)
    world.act(run, "clear")
    world.finish(run)
    world.wait(PAST_A_SWEEP)
    assert len(world.store.contents) == 2
    world.store.is_away = False
    world.wait(PAST_A_SWEEP)
    assert world.store.contents.keys() == named_artifacts(world)


def test_a_runs_pods_share_a_workspace_that_goes_with_its_dagrun(world):
    run = world.run(task("a"), task("b", "a"), task("cached", "b", cache={}), workspace={"size": "1Gi"})
    [claim] = world.server.all("persistentvolumeclaims")
    claims = [
        [
            each["persistentVolumeClaim"]["claimName"]
            for each in pod["spec"]["volumes"]
            if "persistentVolumeClaim" in each
        ]
        for pod in world.nodes.created
    ]
    assert claims == [[claim["metadata"]["name"]]] * 2 + [[]]
    assert [owner["name"] for owner in claim["metadata"]["ownerReferences"]] == [run]


def test_a_run_that_waits_keeps_the_files_of_its_params(world):
    world.acts["make"], world.acts["use"] = Act(files={"file": "content"}), [Act(3 * PAST_A_SWEEP), Act()]
    reference = world.xcom(world.run(MAKE, retention={"history": "1m"}, xcomReaders=["user"]), "make", "file")
    use = task("use", inputs={"got": "{{ params.data }}"})
    world.trigger(world.dag(use, name="user", params={"data": {"default": []}}, maxActiveRuns=1))
    world.wait(2)
    waiting = world.trigger("user", params={"data": reference})
    world.trigger()
    assert world.finish(waiting, within=9000) == "Succeeded"


def test_a_helper_leaves_a_pod_guaranteed(world):
    world.run(MAKE | {"resources": {"limits": {"cpu": 2, "memory": "1Gi"}}})
    resources = world.nodes.created[0]["spec"]["containers"][1]["resources"]
    assert resources["requests"] == resources["limits"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"script": 'date > "$DAG_OUTPUTS/day"'}, "only if it names its outputs"),
        ({"command": ["touch", "$(DAG_OUTPUTS)/file"], "outputs": ["file"]}, "expandVariables"),
    ],
)
def test_a_folder_that_the_task_would_not_get_is_refused_with_the_dag(world, fields, cause):
    world.dag(task("a", **fields))
    assert cause in world.until(lambda: world.condition("dag", "Stalled", "dags"))["message"]
