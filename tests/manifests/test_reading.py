import json
import random

import pytest

from dagwright.manifests.documents import DocumentError, read_documents
from dagwright.manifests.writing import dump

MEANINGS = {
    **dict.fromkeys(["y", "Y", "yes", "on", "ON", "True"], True),
    **dict.fromkeys(["n", "no", "No", "off", "FALSE"], False),
    **dict.fromkeys(["", "~", "null", "Null"], None),
    "0644": 420,
    "0o17": 15,
    "0x1F": 31,
    "-0b11": -3,
    "1_000": 1000,
    "+5": 5,
    "08": 8,
    "-0": 0,
    "1e3": 1000,
    "1.0": 1,
    "1.": 1,
    "3.10": 3.1,
    ".5": 0.5,
    "-.5e-1": -0.05,
    "9007199254740993": 2**53 + 1,
    **{
        text: text for text in ("12:30", "2026-03-01", "2026-03-01T06:00:00Z", "1.2.3", "yEs", "1e999", "=", "_1", "0x")
    },
    "!!str 5": "5",
    "!!int '5'": 5,
    "!custom 5": "5",
    "!!binary aGk=": "hi",
    "'no'": "no",
}
KEYS_AND_MERGES = """
keys: {n: 1, on: 2, 0644: 3, 1.50: 4, "y": 5}
base: &base {a: 1, b: 2}
more: &more {b: 3, c: 4}
merged: {a: 0, <<: [*base, *more], c: 5}
"""
ATOMS = [*"0123456789" * 2, *"+-._eExob:", "y", "no", "null", "~"]
TEXT_ATOMS = [
    *ATOMS,
    *" \n\n\t\r#'\"\\{}[],&*!|>%@`?",
    "é",
    "😀",
    "\x85",
    "\u2028",
    "\ufeff",
    "\x7f",
    "---",
    "<<",
    ": ",
]


def read(text):
    return [document.data for document in read_documents(text.encode())]


def texts(atoms, count):
    rng = random.Random(0)
    return sorted({"".join(rng.choices(atoms, k=rng.randint(1, 6))) for _ in range(count)})


@pytest.mark.parametrize(("written", "meaning"), MEANINGS.items())
def test_a_plain_value_means_what_it_does_to_kubectl(written, meaning):
    assert json.dumps(read(f"a: {written}")) == json.dumps([{"a": meaning}])


def test_keys_and_merges():
    (data,) = read(KEYS_AND_MERGES)
    assert data["keys"] == {"false": 1, "true": 2, "420": 3, "1.5": 4, "y": 5}
    assert data["merged"] == {"a": 1, "b": 2, "c": 5}


def test_what_is_written_is_read_back():
    data = {text: [text, {"a": text}] for text in [*texts(TEXT_ATOMS, 1500), *MEANINGS]} | {
        "numbers": [1e-7, 1e21, 2**62]
    }
    assert read(dump([data, {"a": None}])) == [data, {"a": None}]


def test_what_is_written_is_easy_to_read():
    task = {"name": "café", "dependsOn": ["a", "b"], "script": "one\ntwo\n", "env": {"ON": "no", "DAY": "{{ ds }}"}}
    assert dump([{"tasks": [task]}]).splitlines() == [
        "tasks:",
        "  - name: café",
        "    dependsOn: [a, b]",
        "    script: |",
        "      one",
        "      two",
        "    env:",
        '      "ON": "no"',
        "      DAY: '{{ ds }}'",
    ]


def test_kubectl_itself_agrees(cluster):
    plain = [text for text in texts(ATOMS, 3000) if not text.endswith(":") and text != "-"]
    awkward = {text: [text, {"a": text}] for text in texts(TEXT_ATOMS, 3000)}
    manifest = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n" + KEYS_AND_MERGES
    manifest += "plain:\n" + "".join(f"- {text}\n" for text in [*MEANINGS, *plain]) + dump([{"awkward": awkward}])
    theirs = json.loads(cluster.kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=manifest).stdout)
    (ours,) = read(manifest)
    assert theirs["awkward"] == awkward
    for name in ("keys", "merged", "plain"):
        assert theirs[name] == ours[name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text", ["---\n# nothing\n---\na: |\n  é\n  😀\n...\n---\n", '\n\n\t{\n\t"a": "é\\n\\ud83d\\ude00\\n"\n}']
)
def test_files_as_editors_save_them(text, newline, encoding):
    (document,) = read_documents(text.replace("\n", newline).encode(encoding))
    assert document.data == {"a": "é\n😀\n"}
    assert document.line_of(("a", "missing")) == 4


def test_a_stream_of_json():
    first, second = read_documents(b'{"a": "\\/\\"\x7f"}\n{"b": [1.0, "no"]}')
    assert (first.data, second.data, second.line_of(("b",))) == ({"a": '/"\x7f'}, {"b": [1, "no"]}, 2)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (BOMB, 7, "aliases expand to more than the limit of 3 MiB"),
        (TOWER, 100, "nested deeper"),
        ("[" * 100_000, 1, "nest"),
        ('{"a":' * 100_000, 1, "nested deeper"),
        ("a: &a [*a]", 1, "no earlier anchor"),
        ("a: 1\nb: {{ ds }}", 2, "needs quotes"),
        ("a: 1\nb: {{ ds }}/file", 2, "needs quotes"),
        ("a: b?\nc: [{d: 'e?'},\n  f?]", 3, "kubectl cannot read a bare ?"),
        ("a:\n\tb: 1", 2, "Indent with spaces"),
        ("a:\xa01\nb: 2", 2, "no-break space"),
        ("```yaml\na: 1\n```", 1, "Remove the ``` lines"),
        ('{\n// note\n"a": 1}', 3, "JSON has no comments"),
        ("cron: @daily", 1, "Put the cron line in quotes"),
        ("a: echo b: c", 1, "in quotes"),
        ("a: 1\nb: .inf", 2, "JSON cannot hold"),
        ("a: 1\nb: \x01", 2, "control characters"),
        ("<<: 1", 1, "merges only"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused_with_its_line(text, line, message):
    with pytest.raises(DocumentError, match=message) as raised:
        read(text)
    assert raised.value.line == line


def test_another_encoding_is_refused():
    with pytest.raises(DocumentError, match="Save the file as UTF-8"):
        list(read_documents("a: café".encode("latin-1")))
