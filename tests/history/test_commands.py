"""The reading commands, on local history."""

import asyncio
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from dagwright.app.home import open_local_database
from dagwright.cli.errors import BadInputError
from dagwright.cli.main import main
from dagwright.cli.options import parse_params
from dagwright.core.records import Outcome
from dagwright.resources.dag import DagSpec
from dagwright.resources.status import Phase, State
from tests.history.seeding import Seeder

NASTY = "\x1b]0;title\x07\x9b2J[bold]"


@pytest.fixture
def seeder(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGWRIGHT_HOME", str(tmp_path))
    database = open_local_database()
    yield Seeder(database)
    database.close()


@pytest.fixture
def failed(seeder):
    tasks = {"name": "split", "script": "true"}, {"name": "each", "script": "true", "expand": {"n": [1, 2]}}
    version = seeder.version(*tasks, dagId="my_etl")
    run = seeder.run("etl", version, Phase.FAILED, name="night", conf={"p": NASTY}, message=NASTY)
    split, good = seeder.instance(run, "split"), seeder.instance(run, "each", map_index=0)
    bad = seeder.instance(run, "each", State.FAILED, 1, reason="Error", message=NASTY)
    seeder.xcom(split, NASTY)
    seeder.xcom(split, "hunter2", "password", sensitive=True)
    outputs = [
        (split, Outcome.FAILED, "first try\n"),
        (split, Outcome.SUCCESS, "".join(f"line {number}\n" for number in range(100_000))),
        (good, Outcome.SUCCESS, "no newline"),
        (bad, Outcome.FAILED, f"\x1b[31mred\x1b[0m {NASTY}\n"),
    ]
    for number, (instance, outcome, output) in enumerate(outputs):
        attempt = seeder.attempt(instance, outcome, created_at=run.created_at + number)
        asyncio.run(seeder.log(attempt, output.encode()))
    seeder.commit()
    return run


def dagwright(*args, exits=0):
    result = CliRunner().invoke(main, [*args, "--local"], catch_exceptions=False, color=True)
    assert result.exit_code == exits, result.output
    return result


def test_a_failed_run_is_found_and_explained(failed):
    assert dagwright("list", "--dag", "my_etl", "--phase", "failed").stdout.splitlines()[1].startswith("night ")
    listed = json.loads(dagwright("list", "-o", "json").stdout)
    assert (listed["dags"][0]["dagId"], listed["runs"][0]["phase"]) == ("my_etl", "Failed")
    assert "each[1]" in dagwright("get", "night").stdout
    assert json.loads(dagwright("get", "night", "each", "-o", "json").stdout)["instance"]["mapIndex"] == 1
    watched = dagwright("watch", "night", "-o", "json", exits=1)
    assert watched.stdout == dagwright("get", "night", "-o", "json").stdout
    assert "each: failed (1 failed, 1 success" in watched.stderr
    assert "dagwright logs night --failed --local" in watched.stderr


def test_logs_are_chosen_by_task_try_and_failure(failed):
    assert dagwright("logs", "night", "split").stdout.count("\n") == 100_000
    assert dagwright("logs", "night", "split", "--try", "1").stdout == "first try\n"
    assert dagwright("logs", "night", "split", "--tail", "60000").stdout.startswith("line 40000\n")
    assert dagwright("logs", "night", "--tail", "0").stdout == ""
    assert dagwright("logs", "night", "each", "-i", "0").stdout == "no newline"
    assert dagwright("logs", "night", "--failed").stdout == f"[each[1]] \x1b[31mred\x1b[0m {NASTY}\n"
    lines = dagwright("logs", "night", "--tail", "1", "-f").stdout.split("\n")
    assert lines[:2] == ["[split] line 99999", "[each[0]] no newline"]


def test_an_empty_log_is_explained(seeder, failed):
    run = seeder.run("job", seeder.version({"name": "a", "script": "true"}), Phase.FAILED, name="mute")
    attempt = seeder.attempt(seeder.instance(run, "a", State.FAILED), Outcome.FAILED, reason="Timeout", message="Late")
    seeder.commit()
    asyncio.run(seeder.log(attempt, b""))
    for options in (["a"], ["a", "--follow"], []):
        result = dagwright("logs", "mute", *options)
        assert (result.stdout, result.stderr) == ("", "The log of a, try 1, is empty. Timeout: Late\n")
    assert dagwright("logs", "night", "split").stderr == dagwright("logs", "night", "--tail", "0").stderr == ""


def test_a_sensor_that_ran_out_of_time_counts_as_failed(seeder):
    run = seeder.run("etl", seeder.version({"name": "ready", "script": "exit 75"}), Phase.FAILED, name="late")
    attempt = seeder.attempt(seeder.instance(run, "ready", State.FAILED), Outcome.AGAIN)
    seeder.commit()
    asyncio.run(seeder.log(attempt, b"not yet\n"))
    assert dagwright("logs", "late", "--failed").stdout == "[ready] not yet\n"


def test_following_takes_in_a_retry_and_ends_with_the_task(seeder):
    run = seeder.run("etl", seeder.version({"name": "a", "script": "true"}), Phase.RUNNING, name="now")
    instance = seeder.instance(run, "a", State.UP_FOR_RETRY)
    asyncio.run(seeder.log(seeder.attempt(instance, Outcome.FAILED), b"one\n"))
    seeder.commit()
    command = [sys.executable, "-m", "dagwright", "logs", "now", "a", "-f", "--local"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "one\n"
        for outcome, output in ((Outcome.FAILED, b"two\n"), (Outcome.SUCCESS, b"three\n")):
            asyncio.run(seeder.log(seeder.attempt(instance, outcome), output))
        instance.state = State.SUCCESS
        seeder.save(instance)
        seeder.commit()
        assert follower.communicate(timeout=60)[0] == "two\nthree\n"


def test_xcoms_are_exact_in_json_and_sensitive_ones_never_show(failed):
    found = json.loads(dagwright("xcoms", "night", "-o", "json").stdout)
    assert [(each["key"], each.get("value")) for each in found] == [("password", None), ("return_value", NASTY)]
    assert "(sensitive)" in dagwright("xcoms").stdout
    assert dagwright("xcoms", "--top").stdout.splitlines()[1].split()[:3] == ["etl", "split", "2"]
    assert "There are more" in dagwright("xcoms", "--limit", "1").stderr


def on_a_terminal(*args):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "dagwright", *args, "--local"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "200"}):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    return shown.decode()


def test_no_text_of_a_task_reaches_a_terminal_as_a_control_code(failed):
    commands = ("get", "night"), ("get", "night", "each"), ("get", "night", "-o", "json"), ("xcoms",)
    shown = [dagwright(*args).output for args in commands]
    shown += [on_a_terminal("watch", "night"), on_a_terminal("logs", "night", "--failed")]
    for text in shown:
        assert "2J[bold]" in text
        assert not any(code in text for code in ("\x1b]", "\x07", "\x9b"))
    assert "\x1b[31mred" in shown[-1]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("get", "day"), 'No run "day" in namespace default'),
        (("logs", "night", "spilt"), 'Did you mean "split"?'),
        (("logs", "night", "split", "--try", "3"), "No try 3"),
        (("xcoms", "night", "spilt"), 'Did you mean "split"?'),
        (("list", "--dag", "elt"), 'No Dag "elt"'),
        (("watch", "night", "--timeout", "soon"), "not a duration"),
    ],
)
def test_bad_input_says_what_is_wrong(failed, args, complaint):
    assert complaint in dagwright(*args, exits=2).stderr


def test_without_a_cluster_the_exit_code_is_3(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    result = CliRunner().invoke(main, ["list"], catch_exceptions=False)
    assert (result.exit_code, "KUBECONFIG" in result.stderr) == (3, True)


def test_a_shell_completes_runs_and_tasks(failed):
    def completions(line):
        env = {"_DAGWRIGHT_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return CliRunner().invoke(main, env=env, prog_name="dagwright").stdout.split()

    assert completions("dagwright logs --local n") == ["plain,night"]
    assert completions("dagwright logs --local night s") == ["plain,split"]
    assert "_DAGWRIGHT_COMPLETE" in CliRunner().invoke(main, ["completion", "zsh"]).stdout


@pytest.mark.parametrize(
    ("param", "text", "value"),
    [
        ({}, "12", 12),
        ({}, "3.10", "3.10"),
        ({}, "007", "007"),
        ({}, "NaN", "NaN"),
        ({}, "a=b", "a=b"),
        ({}, '{"a": [null]}', {"a": [None]}),
        ({"default": "x"}, "true", "true"),
        ({"default": 1}, "3.10", 3.1),
        ({"schema": {"enum": ["1", 2]}}, "1", "1"),
        ({"schema": {"type": ["string", "null"]}}, "12", "12"),
        ({"schema": {"type": ["string", "null"]}}, "null", None),
        ({"schema": {"type": "integer"}}, str(2**63 + 1), str(2**63 + 1)),
    ],
)
def test_a_param_gets_the_type_that_its_dag_wants(param, text, value):
    spec = DagSpec.model_validate({"tasks": [{"name": "a", "empty": True}], "params": {"p": param}})
    assert repr(parse_params([f"p={text}"], spec)) == repr({"p": value})


@pytest.mark.parametrize("given", [["p"], ["=1"], ["p=1", "p=2"], ["p=\udcff"]])
def test_a_malformed_param_is_refused(given):
    with pytest.raises(BadInputError):
        parse_params(given, None)
