"""Every `dagwright` command line names a real command, with options and values that it takes.

Of other command lines, the shell's syntax, the repository's paths and the chart's values are checked.
"""

import re
import shlex

import click
import pytest
import yaml

from dagwright.cli.main import main
from tests.docs.pages import PAGES, Sample, inline, samples
from tests.support.machine import ROOT, run

# At the start of a command, or after the `--` of `kubectl exec`. Elsewhere the word names a release or a namespace.
_CALL = re.compile(
    r"(?:^\s*(?:\$ )?|[|(] ?|&& |-- )(?:\S+/bin/)?(?:dagwright|kubectl dag) ([^|()<>&;\n]*)", re.MULTILINE
)


def calls(text):
    return [shlex.split(words, comments=True) for words in _CALL.findall(text.replace("\\\n", " "))]


def parse(words, whole):
    """Runs nothing. A command that is mentioned in a sentence need not be whole."""
    context = click.Context(main, **main.context_settings)
    while isinstance(context.command, click.Group) and words and not words[0].startswith("-"):
        name, command, words = context.command.resolve_command(context, words)
        context = click.Context(command, context, name)
    values, extra, _ = context.command.make_parser(context).parse_args(list(words))
    assert not extra
    for parameter in context.command.params:
        value = values.get(parameter.name)
        is_needed = whole and parameter.required and not parameter.envvar
        assert not is_needed or (isinstance(value, str | tuple | list) and value), parameter.name
        if isinstance(value, str) and not value.isupper() and not isinstance(parameter.type, click.Path | click.File):
            parameter.type.convert(value, parameter, context)


BLOCKS = [sample for sample in samples("sh", "console") if calls(sample.text)]
MENTIONS = [
    Sample(place, token.content)
    for page in PAGES
    for place, token in inline(page)
    if token.type == "code_inline" and calls(token.content)
]


@pytest.mark.parametrize("sample", BLOCKS, ids=str)
def test_a_command_line_parses(sample):
    for words in calls(sample.text):
        parse(words, whole=True)


@pytest.mark.parametrize("sample", samples("sh"), ids=str)
def test_a_script_parses_and_names_files_and_values_that_exist(sample):
    run("bash", "-n", stdin=sample.text)
    assert [
        path
        for path in re.findall(r"(?<= )(?:examples|charts|tests)/[\w./-]+", sample.text)
        if not (ROOT / path).exists()
    ] == []
    for name in re.findall(r"--set '?([\w.]+)=", sample.text):
        values = yaml.safe_load((ROOT / "charts/dagwright/values.yaml").read_text())
        for step in name.split("."):
            assert step in values, name
            values = values[step]


@pytest.mark.parametrize("sample", MENTIONS, ids=str)
def test_a_mention_parses(sample):
    for words in calls(sample.text):
        parse(words, whole=False)


@pytest.mark.parametrize(
    "line", ["dagwright rnu a", "dagwright run", "x | dagwright run a --no", "dagwright run a -o x"]
)
def test_a_wrong_one_would_be_noticed(line):
    [words] = calls(line)
    with pytest.raises((click.UsageError, AssertionError)):
        parse(words, whole=True)
