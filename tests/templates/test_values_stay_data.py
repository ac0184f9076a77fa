import os
import random
import re
import shutil
import subprocess

import pytest

from dagwright.core.failures import TaskError
from tests.templates.helpers import render

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.skipif(not (shutil.which("bash") and shutil.which("busybox")), reason="needs bash and busybox"),
]

SHELLS = {"sh": ["sh"], "bash": ["bash"], "busybox": ["busybox", "sh"]}
ATOMS = [*"'\"`$\\ \t\n;&|()<>{}[]*?#~!=%-", "é😀", "EOF", "\nEOF\n", "a", "7", "done", "$HOME", "$$", "${x}"]
ATOMS += ["$(touch ran)", "`touch ran`", "; touch ran; ", "a[$(touch ran)]", "2024-02-29"]
AWKWARD = 'it\'s "a" $(touch ran) `touch ran` *\\'


def run(shell, script, env, folder):
    done = subprocess.run(
        [*SHELLS[shell], "-ec", script], env={"PATH": os.environ["PATH"], **env}, cwd=folder, capture_output=True
    )
    assert done.returncode == 0, (script, env, done.stderr)
    assert not (folder / "ran").exists()
    return done.stdout.decode()


class Scripts:
    """Makes random templates for a shell, together with what they should print."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.params = {}

    def value(self):
        name = f"v{len(self.params)}"
        self.params[name] = "".join(self.rng.choices(ATOMS, k=self.rng.choice([0, 1, 1, 2, 5])))
        return f"{{{{ params.{name} }}}}", self.params[name]

    def join(self, makers, depth):
        parts = [self.rng.choice(makers if depth else makers[:2])(depth - 1) for _ in range(self.rng.randint(1, 3))]
        return "".join(code for code, _ in parts), "".join(text for _, text in parts)

    def around(self, opener, closer, part):
        return opener + part[0] + closer, part[1]

    def one_of(self, *pairs):
        return lambda _: self.rng.choice(pairs)

    def substitution(self, depth):
        code, text = self.command(depth)
        # The dot keeps the shell from dropping trailing newlines.
        if "`" not in code and "\\" not in code and self.rng.random() < 0.3:
            return f"`{code}printf .`", text + "."
        return f"$( {code}printf .)", text + "."

    def quoted(self, depth, *literals):
        literal = self.one_of(("a b", "a b"), ("'", "'"), ("\\$", "$"), ("#(", "#("), ("${x}", "X"), *literals)
        default = lambda _: self.around("${unset:-", "}", self.value())  # noqa: E731
        return self.join([lambda _: self.value(), literal, self.substitution, default], depth)

    def word(self, depth):
        single = [lambda _: self.value(), self.one_of(('"', '"'), ("$x", "$x"), ("\\", "\\"), (" #)", " #)"))]
        return self.join(
            [
                lambda _: self.value(),
                self.one_of(("a", "a"), ("\\'", "'"), ("''$x''", "X"), ("a#", "a#"), ("$((1<<2))", "4")),
                lambda _: self.around("'", "'", self.join(single, 0)),
                lambda depth: self.around('"', '"', self.quoted(depth, ('\\"', '"'))),
                lambda depth: self.around("${unset:-", "}", self.around('"', '"', self.quoted(0))),
            ],
            depth,
        )

    def here_document(self, depth):
        marker = f"EOF{'X' * depth}"
        code, text = self.quoted(min(depth, 1), ('"', '"'))
        return f"cat <<{marker} # it's\n{code}\n{marker}\n", text + "\n"

    def command(self, depth):
        return self.join(
            [
                lambda _: self.around("printf %s ", "\n", self.word(depth)),
                lambda _: self.around("y=", '\nprintf %s "$y"\n', self.word(depth)),
                lambda _: (f"# don't {self.value()[0]}\n", ""),
                lambda _: self.around("case a in b|c) ;; a) printf %s ", ";; esac\n", self.word(depth)),
                lambda _: self.around("for y in ", '; do printf %s "$y"; done\n', self.word(depth)),
                lambda inner: self.around("( :\n", ") 2>&1 | cat\n", self.command(inner)),
                self.here_document,
            ],
            depth,
        )


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "60"))))
async def test_a_value_reads_right_in_random_scripts(renderer, tmp_path, seed):
    scripts = Scripts(seed)
    commands = [scripts.command(3) for _ in range(3)]
    task = await render(renderer, {"script": "x=X\n" + "".join(code for code, _ in commands)}, params=scripts.params)
    for shell in SHELLS:
        assert run(shell, task.script, task.env, tmp_path) == "".join(text for _, text in commands), task.script


@pytest.mark.parametrize("value", [AWKWARD, "7", "done", ""])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('x=X; printf %s $x@ "$x@"', "X@X@"),
        ('printf %s $@ "$@" \\@ "C:\\@"', "$@$@@C:\\@"),
        ("printf %s @>out; cat out", "@"),
        ('x=a@; printf %s "${x#a@}.${#HOME}"', ".0"),
        ("cat <<-A; cat <<'B'\n\t@\n\tA\n'\nB\nprintf %s @", "@\n'\n@"),
        ("case @ in @) printf %s @;; esac", "@"),
        ('f() { printf %s "$1"; }; f @', "@"),
        ("sh -c 'printf %s \"$1\"' - @", "@"),
        ('V=@ awk \'BEGIN { printf "%s", ENVIRON["V"] }\'', "@"),
        ("{% for n in [1, 2] %}printf %s '@'; {% endfor %}", "@@"),
        ("{% set text %}<@>{% endset %}printf %s {{ text }}", "<@>"),
        ("{% macro m() %}<@>{% endmacro %}printf %s {{ m() }}", "<@>"),
        ("printf %s {% filter replace('<', '>') %}<@{% endfilter %}", ">@"),
        ("printf %s {{ params.v | safe ~ '' }}", "@"),
    ],
)
async def test_a_value_reads_right_in_awkward_places(renderer, tmp_path, script, expected, value):
    task = await render(renderer, {"script": script.replace("@", "{{ params.v }}")}, params={"v": value})
    for shell in SHELLS:
        assert run(shell, task.script, task.env, tmp_path) == expected.replace("@", value), task.script


@pytest.mark.parametrize(
    "script",
    [
        'a=(x @); printf %s "${a[1]}"',
        "[[ a == a && @ == @ ]] && printf %s @",
        "cat <<< @ | head -c -1",
        "cat <(printf %s @)",
        'function f { local y=@; printf %s "$y"; }; f',
        "printf %s $'\\'' >/dev/null; (( 1 << 2 )); printf %s @",
    ],
)
async def test_a_value_reads_right_in_bash(renderer, tmp_path, script):
    task = await render(renderer, {"script": script.replace("@", "{{ params.v }}")}, params={"v": AWKWARD})
    assert run("bash", task.script, task.env, tmp_path) == AWKWARD


@pytest.mark.parametrize(
    "task",
    [
        {"command": ["sh", "-c", "printf %s '{{ params.v }}'"]},
        {"command": ["/bin/bash", "-euo", "pipefail", "-c"], "args": ['printf %s "{{ params.v }}"']},
        {"command": ["env", "A=b", "timeout", "5s", "busybox", "sh", "-ec", "--", "printf %s {{ params.v }}"]},
        {"args": ["sh", "-c", 'printf %s "$1"', "-", "{{ params.v }}"]},
        {"command": ["printf", "%s", "{{ params.v }}"]},
    ],
)
async def test_a_value_reads_right_in_a_command(renderer, tmp_path, task):
    task = await render(renderer, task, params={"v": AWKWARD})
    line = [*(task.command or ()), *(task.args or ())]
    assert subprocess.check_output(line, env=os.environ | task.env, cwd=tmp_path, text=True) == AWKWARD


HAZARDS = [
    ({"script": "echo $(( @ + 1 ))"}, "arithmetic"),
    ({"script": "(( n = @ ))"}, "arithmetic"),
    ({"script": "for ((i = 0; i < @; i++)); do :; done"}, "arithmetic"),
    ({"script": 'if [[ -n a && "@" -gt 1 ]]; then :; fi'}, "arithmetic"),
    ({"script": "let n=@"}, "arithmetic"),
    ({"script": "a[@]=1"}, "arithmetic"),
    ({"script": 'echo "${a[@]}"'}, "arithmetic"),
    ({"script": "echo ${a:@:1}"}, "arithmetic"),
    ({"script": "declare -i n=@"}, "declaration"),
    ({"script": "export @=1"}, "name of a shell variable"),
    ({"script": "cat <<'EOF'\n@\nEOF"}, "quoted here-document"),
    ({"script": "cat <<\\EOF\n@\nEOF"}, "quoted here-document"),
    ({"script": "echo $'@'"}, "$'...'"),
    ({"script": 'eval "echo @"'}, "shell code"),
    ({"script": 'cd /; sudo bash -lc "echo @"'}, "shell code"),
    ({"script": "ssh -i key host echo @"}, "shell code"),
    ({"script": 'echo "ls @" | sh'}, "shell code"),
    ({"script": "python3 -c \"print('@')\""}, "Python code"),
    ({"script": "python3 - <<EOF\nprint('@')\nEOF"}, "Python code"),
    ({"script": "psql -h db -c \"SELECT '@'\""}, "SQL"),
    ({"script": "cat <<EOF | psql db\nSELECT '@'\nEOF"}, "SQL"),
    ({"script": "sed -i 's/a/@/' file"}, "sed program"),
    ({"script": "#!/usr/bin/env python3\nprint('@')"}, "Python code"),
    ({"script": "#!/opt/tcl\nputs @"}, "no shell runs"),
    ({"command": ["python", "-u", "-c", "print('@')"]}, "in code"),
    ({"command": ["psql", "--command=SELECT '@'"]}, "in code"),
    ({"command": ["env", "-i", "sh", "-c", "echo @"]}, "in code"),
    ({"command": ["kubectl", "exec", "db", "--", "sh", "-c", "echo @"]}, "in code"),
    ({"args": ["-c", "echo @"]}, "in code"),
    ({"sql": {"connection": "db", "statements": ["SELECT '@'"]}}, "SQL text"),
]


def filled(task, expression):
    if isinstance(task, dict):
        return {key: filled(value, expression) for key, value in task.items()}
    return [filled(each, expression) for each in task] if isinstance(task, list) else task.replace("@", expression)


@pytest.mark.parametrize(("task", "hazard"), HAZARDS)
async def test_code_takes_only_plain_values_unless_they_are_marked_safe(renderer, task, hazard):
    with pytest.raises(TaskError, match=re.escape(hazard) + r".*\| safe") as raised:
        await render(renderer, filled(task, "{{ params.v }}"), params={"v": AWKWARD})
    assert raised.value.reason == "UnsafeValue"
    plain = await render(renderer, filled(task, "{{ params.v }}"), params={"v": 4242})
    assert "4242" in plain.model_dump_json()
    vouched = await render(renderer, filled(task, "{{ params.v | safe }}"), params={"v": AWKWARD})
    assert vouched.model_dump(include=task.keys(), exclude_unset=True) == filled(task, AWKWARD)


@pytest.mark.parametrize(
    ("value", "is_plain"),
    [
        *((value, True) for value in (-1.5, True, "sales.orders_2", "eu-west-1", "2024-02-29 06:00:00+01:00")),
        ("scheduled__2024-03-01T00:00:00+00:00", True),
        *((value, False) for value in ("a b", "a--", "a--b", "1;", "a\n", "1+1", "a/*", "ａ", [1])),
    ],
)
async def test_what_counts_as_plain(renderer, value, is_plain):
    rendering = render(renderer, {"sql": {"connection": "db", "statements": ["{{ params.v }}"]}}, params={"v": value})
    if is_plain:
        assert (await rendering).sql.statements == [str(value)]
    else:
        with pytest.raises(TaskError, match="Put it in `parameters`"):
            await rendering


@pytest.mark.parametrize(
    ("task", "value"),
    [
        ({"script": "cat <<'EOF'\n@\ntouch ran\nEOF"}, "EOF"),
        ({"script": "cat <<'EOF'\nE@\ntouch ran\nEOF"}, "OF"),
        ({"script": "echo $((@))"}, "DAG_PARAM_OTHER"),
        ({"sql": {"connection": "db", "statements": ["SELECT 1-@"]}}, -1),
    ],
)
async def test_a_plain_value_is_refused_where_it_would_still_be_code(renderer, task, value):
    with pytest.raises(TaskError, match="could run as code"):
        await render(renderer, filled(task, "{{ params.v }}"), params={"v": value})


async def test_plain_values_and_the_authors_own_text_are_written_out(renderer):
    task = await render(renderer, {"script": "load {{ ds }} {{ '-v -f' if true }}{{ ' -q' if false }}\n"})
    assert (task.script, task.env) == ("load 2024-02-29 -v -f\n", {})


async def test_any_text_can_be_scanned(renderer):
    rng = random.Random(0)
    atoms = [
        *"'\"`$\\ \n;&|()<>}[]#=",
        "${ ",
        "${a",
        "<<",
        "$(",
        "((",
        "case ",
        " in ",
        "esac",
        "[[ ",
        "{{ params.v }}",
    ]
    for _ in range(400):
        script = "".join(rng.choices(atoms, k=12)) + "{{ params.v }}" + "".join(rng.choices(atoms, k=4))
        try:
            task = await render(renderer, {"script": script}, params={"v": AWKWARD})
        except TaskError as error:
            assert error.reason == "UnsafeValue", script
        else:
            assert "touch" not in task.script
