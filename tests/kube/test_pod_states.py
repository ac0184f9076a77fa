"""Reading pods. Those in pods.json were recorded on Kubernetes 1.34, less the fields that nothing reads."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from dagwright.core.commands import command_line
from dagwright.core.outcomes import Ending, Stage
from dagwright.kube.pod_events import is_exit_in_doubt
from dagwright.kube.pod_states import read_pod, read_refusal
from dagwright.resources.task import Task

PODS = json.loads((Path(__file__).parent / "pods.json").read_text())
MEANINGS = {
    "no node fits": (Stage.QUEUED, None, "Unschedulable"),
    "no such image": (Stage.STARTING, None, "ErrImageNeverPull"),
    "running": (Stage.RUNNING, None, ""),
    "exited 0": (Stage.ENDED, Ending.EXITED, ""),
    "deleted, and exited 0": (Stage.ENDED, Ending.DISRUPTED, "PodDeleted"),
    "deleted, and the kubelet says so": (Stage.ENDED, Ending.DISRUPTED, "PodDeleted"),
    "exited 0, and then deleted": (Stage.ENDED, Ending.EXITED, ""),
    "exited 0, and then evicted": (Stage.ENDED, Ending.EXITED, ""),
    "stopped, and exited 0": (Stage.ENDED, Ending.DISRUPTED, "Stopped"),
    # Its container may have run without the kubelet ever saying so.
    "deleted while waiting": (Stage.ENDED, Ending.DISRUPTED, "PodDeleted"),
    "deleted without a node": (Stage.ENDED, Ending.NEVER_RAN, "PodDeleted"),
    "rejected by the kubelet": (Stage.ENDED, Ending.NEVER_RAN, "OutOfcpu"),
    "out of memory": (Stage.ENDED, Ending.BROKEN, "OOMKilled"),
    "no such program": (Stage.ENDED, Ending.BROKEN, "StartError"),
    "init container failed": (Stage.ENDED, Ending.BROKEN, "InitContainerFailed"),
    "past its deadline": (Stage.ENDED, Ending.BROKEN, "Timeout"),
}


@pytest.mark.parametrize("case", PODS)
def test_a_recorded_pod_is_read_for_what_happened_to_it(case):
    seen = read_pod(PODS[case])

    assert (seen.stage, seen.ending, seen.reason) == MEANINGS[case]


def test_the_kubelet_needs_no_word_from_the_api_server_to_evict():
    pod = deepcopy(PODS["exited 0, and then evicted"])
    pod["status"]["conditions"][0]["reason"] = "TerminationByKubelet"

    assert read_pod(pod).ending is Ending.DISRUPTED


def test_the_exit_counts_before_the_phase_follows():
    pod = deepcopy(PODS["exited 0"])
    pod["status"]["phase"] = "Pending"

    seen = read_pod(pod)

    assert (seen.ending, seen.exit_code, seen.returned) == (Ending.EXITED, 0, "7\n")


@pytest.mark.parametrize(("containers", "kept"), [(1, 4096), (3, 4096), (4, 3072), (6, 2048)])
def test_many_containers_shrink_the_return_value(containers, kept):
    pod = deepcopy(PODS["exited 0"])
    pod["spec"]["initContainers"] = [{"name": f"c{index}"} for index in range(containers - 1)]

    assert read_pod(pod).return_bytes == kept


def test_only_a_command_with_a_storage_limit_and_a_stopped_sandbox_needs_its_events_read():
    def in_doubt(task, limit="1Mi", sandbox="False"):
        pod = deepcopy(PODS["exited 0"])
        words, _ = command_line(Task(name="a", **task), "python3", "/scratch")
        pod["spec"]["containers"][0]["command"] = [word.replace("$", "$$") for word in words]
        pod["spec"]["volumes"] = [{"name": "v", "emptyDir": {"sizeLimit": limit} if limit else {}}]
        pod["status"]["conditions"] = [{"type": "PodReadyToStartContainers", "status": sandbox}]
        return is_exit_in_doubt(pod)

    command = {"command": ["sh", "-c", "work"]}
    assert in_doubt(command)
    assert not in_doubt(command, limit=None)
    assert not in_doubt(command, sandbox="True")
    assert not in_doubt({"script": "work"})
    assert not in_doubt({"python": {"source": "def main(): ..."}})


@pytest.mark.parametrize(
    ("exit", "blame"),
    [
        ({"exitCode": 3, "finishedAt": "2000-01-01T00:00:00Z"}, "The sidecar proxy exited with 3"),
        ({"exitCode": 137, "reason": "OOMKilled", "finishedAt": "2000"}, "The sidecar proxy ran out of memory"),
        ({"exitCode": 143, "finishedAt": "2000-01-01T00:00:00Z"}, ""),
        ({"exitCode": 3, "finishedAt": "2999-01-01T00:00:00Z"}, ""),
    ],
)
def test_a_sidecar_is_blamed_only_if_it_failed_by_itself_before_main_ended(exit, blame):
    pod = deepcopy(PODS["exited 0"])
    pod["spec"]["containers"].append({"name": "proxy"})
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["finishedAt"] = "2027-01-01T00:00:00Z"
    pod["status"]["containerStatuses"].append({"name": "proxy", "state": {"terminated": exit}})

    assert read_pod(pod).other_failure == blame


def exceeded(requested, limited):
    return f'pods "p" is forbidden: exceeded quota: q, requested: {requested}, used: {limited}, limited: {limited}'


@pytest.mark.parametrize(
    ("message", "stage", "reason"),
    [
        (exceeded("pods=1,requests.cpu=500m", "pods=2,requests.cpu=1"), Stage.QUEUED, "QuotaExceeded"),
        (exceeded("requests.memory=1Gi", "requests.memory=1Gi"), Stage.QUEUED, "QuotaExceeded"),
        (exceeded("requests.memory=1Gi", "requests.memory=1G"), Stage.ENDED, "QuotaTooSmall"),
        ('pods "p" is forbidden: failed quota: q: must specify requests.cpu for: main', Stage.ENDED, "Forbidden"),
        ('pods "p" is forbidden: error looking up service account a/b', Stage.QUEUED, "ServiceAccountNotFound"),
        ('pods is forbidden: User "u" cannot create resource "pods"', Stage.ENDED, "Forbidden"),
    ],
)
def test_a_refusal_is_a_wait_only_if_it_can_clear(message, stage, reason):
    seen = read_refusal(403, message)

    assert (seen.stage, seen.reason) == (stage, reason)


def test_a_kill_for_lack_of_memory_names_the_limit():
    pod = deepcopy(PODS["out of memory"])
    pod["spec"]["containers"][0]["resources"] = {"limits": {"memory": "24Mi"}}

    assert "Its limit is 24Mi" in read_pod(pod).message


def test_a_return_file_is_awaited_although_the_pods_phase_is_final():
    pod = deepcopy(PODS["exited 0"])
    sidecar = {"name": "dagwright-return", "state": {"running": {}}}
    pod["status"] |= {"phase": "Failed", "initContainerStatuses": [sidecar]}
    assert read_pod(pod).stage is Stage.RUNNING
    deleted = pod | {"metadata": pod["metadata"] | {"deletionTimestamp": "2036-01-01T00:00:00Z"}}
    assert read_pod(deleted).stage is Stage.ENDED
    sidecar["state"] = {"terminated": {"exitCode": 0, "message": "7"}}
    assert (read_pod(pod).ending, read_pod(pod).returned) == (Ending.EXITED, "7")
