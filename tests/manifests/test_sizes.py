"""`validate` and `compile` know how large a resource may be."""

import json
import re

import pytest
from click.testing import CliRunner

from dagwright.cli.main import main
from dagwright.manifests.sizes import size_errors, size_warnings
from tests.support.kube import ApiError


def dag(padding, namespace="default"):
    """Has what Go's JSON escapes, and many fields that a server-side apply lists a second time."""
    spec = {
        "files": {f"{index:0200}": "<é&\u2028>" * 10 for index in range(30)},
        "tasks": [{"name": "a", "script": "x", "description": "x" * padding}],
    }
    metadata = {"name": "large", "namespace": namespace, "annotations": {"note": "é" * 1000}}
    return {"apiVersion": "dagwright.dev/v1alpha1", "kind": "Dag", "metadata": metadata, "spec": spec}


def most_padding(check, namespace):
    [problem] = check(dag(2**21, namespace))
    size, limit = (int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", problem.message))
    return 2**21 - (size - limit)


@pytest.mark.parametrize(
    ("padding", "options", "exit_code", "said"),
    [
        (0, ["--strict"], 0, "Valid"),
        (300_000, [], 0, "Use --server-side"),
        (300_000, ["--strict"], 2, "Use --server-side"),
        (4_000_000, [], 2, "<stdin>:1: this Dag takes 4,"),
    ],
)
def test_validate(padding, options, exit_code, said):
    result = CliRunner().invoke(main, ["validate", "-", *options], input=json.dumps(dag(padding)))
    assert (result.exit_code, said in result.output) == (exit_code, True), result.output


def test_compile_writes_nothing_that_is_too_large(tmp_path):
    (file := tmp_path / "large.py").write_text(
        "from dagwright import DAG, BashOperator\n"
        "with DAG('large'):\n"
        "    for index in range(20):\n"
        "        BashOperator(task_id=f't{index}', bash_command='echo ' + 'x' * 100_000)\n"
    )
    result = CliRunner().invoke(main, ["compile", str(file)])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "the API server can store 1,556,480" in result.stderr


def test_annotations_have_a_limit_of_their_own():
    (manifest := dag(0))["metadata"]["annotations"] = {"a": "x" * 2**18}
    assert [problem.path for problem in size_errors(manifest)] == [("metadata", "annotations")]


def test_the_limit_of_a_client_side_apply_is_right_to_the_byte(kube):
    most = most_padding(size_warnings, kube.namespace)
    for padding in most, most + 1:
        manifest = dag(padding, kube.namespace)
        done = kube.kubectl(
            "apply", "--dry-run=server", "--validate=false", "-f-", stdin=json.dumps(manifest), check=False
        )
        assert bool(done.returncode) == any(size_warnings(manifest)) == (padding > most), done.stderr


@pytest.mark.alone
def test_the_largest_valid_dag_is_stored_with_room_for_its_status(kube):
    most = most_padding(size_errors, kube.namespace)
    assert not any(size_errors(dag(most, kube.namespace)))
    # A create parses quicker than an apply, but does without the 6 KiB of managed fields if they do not fit.
    with pytest.raises(ApiError, match="too large"):
        kube.create(dag(most + 24 * 1024, kube.namespace))
    kube.create(dag(most + 14 * 1024, kube.namespace))
