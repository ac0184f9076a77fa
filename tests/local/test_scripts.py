"""The wrapper around scripts, under each shell that an image may have as `sh`."""

import os
import signal
import subprocess

import pytest

from dagwright.core.commands import command_line
from dagwright.resources.task import Task
from dagwright.runtime.bootstrap import INTERRUPTED
from tests.support.machine import program

SECRET = {"DAG_MASKED_0_TOKEN": "hunter2"}
SHAPES = [{}, {"returns": "lastLine"}, {"secrets": SECRET}, {"returns": "lastLine", "secrets": SECRET}]


@pytest.fixture(params=["dash", "bash", "busybox"])
def start(request, tmp_path):
    (tmp_path / "sh").symlink_to(program(request.param))
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DAG_RETURN": str(tmp_path / "return"), "DAG_TASK_ID": "t"}

    def call(script, secrets=None, **settings):
        command, _ = command_line(Task(name="t", script=script, **settings), "python3", str(tmp_path), secrets or ())
        return subprocess.Popen(
            command, env=env | (secrets or {}), stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    return call


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.parametrize(
    ("script", "output", "code"),
    [
        ("echo one; (exit 7); echo two", "one\n", 7),
        ("#!/bin/bash\nfalse\necho $((2 ** 3)) '%s' \"$#\"", "8 %s 0\n", 0),
        ("#!/usr/bin/env python3\nprint('one')\nraise SystemExit(99)", "one\n", 99),
    ],
)
def test_a_script_keeps_its_output_and_exit_code(start, settings, script, output, code):
    process = start(script, **settings)

    assert (process.communicate()[0], process.returncode) == (output, code)


def test_the_last_line_is_returned_and_all_lines_are_logged(start, tmp_path):
    assert start("seq 3000", returns="lastLine").communicate()[0].count("\n") == 3000
    assert (tmp_path / "return").read_text() == "3000\n"


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.parametrize("first_line", ["", "#!/bin/sh\n"])
def test_sigterm_lets_the_script_clean_up_and_is_never_a_success(start, tmp_path, settings, first_line):
    cleanup = 'sleep 0.1; echo cleaned; echo half >"$DAG_RETURN"; exit 0'
    process = start(f"{first_line}trap '{cleanup}' TERM\nsh -c 'echo ready; exec sleep 60' &\nwait", **settings)
    assert process.stdout.readline() == "ready\n"

    process.send_signal(signal.SIGTERM)

    assert "cleaned" in process.stdout.read()
    assert (process.wait(), (tmp_path / "return").read_text()) == (143, INTERRUPTED)
    process.stdout.close()


def test_secrets_are_masked_wherever_they_stand_and_all_else_is_kept(start, tmp_path):
    values = ["hunter2", "hunter2-and-more", " p*[ā]'\"$(x)\\n ", "-----BEGIN-----\r\n  c2VjcmV0\r\n", "abc"]
    secrets = {f"DAG_MASKED_0_K{n}": value for n, value in enumerate(values)}
    secrets |= {f"K{n}": value for n, value in enumerate(values)}
    script = """\
printf '%s\\n' "a${K0}b$K0" "$K1" "$K2" "$K3" "$K4" '  \\t * $HOME ā -n' >&2
env | grep DAG_MASKED_ || printf '%09000d%s!\\n' 0 "$K0"
printf 'last %s' "$K0"
"""

    output = start(script, secrets, returns="lastLine").communicate()[0]

    assert output == f"a***b***\n***\n *** \n***\n  ***\n\nabc\n  \\t * $HOME ā -n\n{0:09000}***!\nlast ***"
    assert (tmp_path / "return").read_text().rstrip() == "last hunter2"


def test_a_secret_whose_key_is_no_name_of_a_shell_variable_is_masked(start):
    secrets = {"tls.key": "first-line\nA=b-second", "DAG_MASKED_0_tls.key": "first-line\nA=b-second"}

    # Dash passes no such variable on.
    assert start("printenv tls.key", secrets).communicate()[0] in ("***\n***\n", "")


def test_the_secret_parts_of_a_connection_are_masked(start):
    keys = {
        "A_URI": "postgresql://me:p%40ss:w0rd@db.example:5432/sales?sslmode=require&sslpassword=opensesame",
        "B_URI": '{"login": "reader", "password": "from,json", "extra": "{\\"api_key\\": \\"nested\\", \\"a\\": 1}"}',
        "C_HOST": "https://hooks.example/services/0123456789abcdefgh",
        "C_EXTRA": '{"region": "north", "Token":"abcd\\nefgh", "proxy": "http://u:proxied@h", "keepalive": "true"}',
        "C_PASSWORD": "plainly",
    }
    hidden = "p%40ss:w0rd p@ss:w0rd opensesame from,json nested 0123456789abcdefgh abcd efgh proxied plainly"
    shown = "db.example sales require reader services north true"

    process = start(f"echo {hidden} {shown}", {f"DAG_CONN_{k}": v for k, v in keys.items()}, connections=["a"])

    assert process.communicate()[0] == f"{'*** ' * 10}{shown}\n"


def test_an_optional_connection_is_masked_too(start):
    process = start("echo $DAG_CONN_A_PASSWORD", {"DAG_CONN_A_PASSWORD": "hunter2"}, optionalConnections=["a"])

    assert process.communicate()[0] == "***\n"


def test_a_masked_script_waits_for_nothing_that_it_has_left_running(start):
    with start("sleep 60 & echo hunter2; exit 3", SECRET) as process:
        assert (process.stdout.readline(), process.wait()) == ("***\n", 3)
        os.killpg(process.pid, signal.SIGKILL)


def test_a_script_without_secrets_gets_no_filter():
    command, _ = command_line(Task(name="t", script="true"), "python3", "/scratch", ["PATH", "DAG_ID"])

    assert "|" not in command[2]
