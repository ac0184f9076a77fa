"""`| words` and `| spread`: a value becomes the words that a shell would read, and never code."""

import os
import random
import subprocess

import pytest

from dagwright.core.failures import TaskError
from dagwright.manifests.compiler.splitting import as_arguments, in_script
from tests.templates.helpers import Known, render
from tests.templates.test_values_stay_data import ATOMS

pytestmark = pytest.mark.asyncio(loop_scope="module")

SHOW = "show() { printf %s $#; printf '<%s>' \"$@\"; }; "


def bash(script, env, folder):
    done = subprocess.run(["bash", "-c", script], env={"PATH": os.environ["PATH"], **env}, cwd=folder, stdout=-1)
    assert not (folder / "ran").exists(), (script, env)
    return done.stdout.decode()


async def test_a_value_gives_the_words_that_pasting_it_would(renderer, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).touch()
    values = ["", " ", "a", " a  b/c ", '-m \'two words\' "x \\" y" z\\ z', "''", "*.csv '*.csv'", ["a", "b"], None]
    uses = ["show @", "show x@y @@", "show --to=@ end", "for t in @; do show $t; done", 'a=(@); show "${a[*]}"']
    template = in_script(SHOW + "; ".join(uses).replace("@", "{{ params.v }}"))
    for value in values:
        task = await render(renderer, {"script": template}, params={"v": value})
        pasted = template.replace("{{ params.v | words }}", str(value))
        assert bash(task.script, task.env, tmp_path) == bash(pasted, {}, tmp_path), value


async def test_a_value_stays_whole_where_a_blank_would_start_a_command(renderer, tmp_path):
    script = 'X=@; export Y=@; [[ @ == "$X" ]] && case @ in "$Y") echo "$X" >@; esac; cat "@"'
    task = await render(renderer, {"script": in_script(script.replace("@", "{{ params.v }}"))}, params={"v": "a b"})
    assert bash(task.script, task.env, tmp_path) == "a b\n"


async def test_no_split_value_runs(renderer, tmp_path):
    rng = random.Random(1)
    atoms = [*ATOMS, " -v ", " -o ", " ", " "]
    for _ in range(60):
        params = {name: "".join(rng.choices(atoms, k=rng.randrange(6))) for name in "ab"}
        use = rng.choice(["echo A B", "[ A = B ]", "printf A B", "X=A true B", "echo $(echo A)B", "env X=A true B"])
        script = use.replace("A", "{{ params.a | words }}").replace("B", "{{ params.b | words }}")
        try:
            task = await render(renderer, {"script": script}, params=params)
        except TaskError as error:
            assert error.reason == "UnsafeValue"
        else:
            bash(task.script, task.env, tmp_path)


@pytest.mark.parametrize(
    ("task", "value"),
    [
        ({"script": "timeout @ true"}, "5 reboot"),
        ({"script": "sudo -u @ true"}, "me reboot"),
        ({"script": "[ @ = a ]"}, "-v a[$(reboot)] -o b"),
        ({"script": "find . @"}, "-exec sh -c 'reboot now' ;"),
        ({"script": "echo @"}, "a " * 10_001),
        ({"command": ["timeout", "@", "true"]}, "5 reboot"),
        ({"command": ["xargs", "@"]}, "sh -c reboot"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_split_that_would_make_a_program_or_code_is_refused(renderer, task, value):
    [(kind, given)] = task.items()
    template = "{{ params.v | words }}"
    written = given.replace("@", template) if kind == "script" else [word.replace("@", template) for word in given]
    with pytest.raises(TaskError) as raised:
        await render(renderer, {kind: written}, params={"v": value})
    assert raised.value.reason == "UnsafeValue"


async def test_many_words_are_split_too(renderer, tmp_path):
    names = [f"in/{number}.csv" for number in range(1500)]
    task = await render(renderer, {"script": "echo {{ params.v | join(' ') | words }}"}, params={"v": names})
    assert bash(task.script, task.env, tmp_path).split() == names


@pytest.mark.parametrize(
    ("command", "args"),
    [
        ("load -r 'All bonds' {{ params.flags }} {{ params.none }}", ["load", "-r", "All bonds", "-d", "a b"]),
        ('load "{{ params.flags }}" --x={{ params.none }} ""', ["load", "-d 'a b'", "--x=", ""]),
        (
            "load {{ ds }} -{% if params.flags %}f {{ params.flags }}{% endif %}",
            ["load", "2024-02-29", "-f", "-d", "a b"],
        ),
        ("load {{ '-a -b' if params.flags else '' }} {{ {'k': {'j': 1}}.k.j }}", ["load", "-a", "-b", "1"]),
    ],
)
async def test_a_command_line_is_split_as_docker_splits_it(renderer, command, args):
    task = await render(renderer, {"args": as_arguments(command)}, params={"flags": "-d 'a b'", "none": ""})
    assert task.args == args


async def test_a_list_gives_arguments_and_an_object_gives_variables(renderer):
    written = {
        "command": ["load", "{{ ti.xcom_pull('list') | spread }}", "$(A)"],
        "env": {"A": "own"},
        "envValues": "{{ ti.xcom_pull('object') }}",
        "expandVariables": True,
    }
    xcoms = {"list": ["a b", "", 3, "$(A)"], "object": {"A": 1, "B": {"secretKeyRef": {}}, "C": None, "D": "$(A)"}}

    task = await render(renderer, written, Known(xcoms))

    assert task.command == ["load", "a b", "", "3", "$$(A)", "$(A)"]
    assert task.env == {"A": "own", "B": '{"secretKeyRef": {}}', "D": "$$(A)"}
