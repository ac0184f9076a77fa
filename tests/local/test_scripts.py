"""The wrapper around scripts, under each shell that an image may have as `sh`."""

import os
import signal
import subprocess

import pytest

from dagwright.core.commands import command_line
from dagwright.resources.task import Task
from dagwright.runtime.bootstrap import INTERRUPTED
from tests.support.machine import program

SHAPES = [{}, {"returns": "lastLine"}]


@pytest.fixture(params=["dash", "bash", "busybox"])
def start(request, tmp_path):
    (tmp_path / "sh").symlink_to(program(request.param))
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DAG_RETURN": str(tmp_path / "return"), "DAG_TASK_ID": "t"}

    def call(script, **settings):
        command, _ = command_line(Task(name="t", script=script, **settings), "python3", str(tmp_path))
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True)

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
