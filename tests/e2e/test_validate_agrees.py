"""What `validate` accepts, `kubectl apply` accepts with the same meaning, and the reverse.

The graph, the schedule and the templates are checked by the operator with `validate`'s own code, so this is about YAML
and the fields.
"""

import json
import re

import pytest

from dagwright.manifests.loading import read
from tests.support.kube import ApiError, condition
from tests.support.machine import ROOT

TASK = "tasks: [{name: a, script: x}]"


def dag(spec):
    return "Dag", f"{{{TASK}, {spec}}}"


def task(settings, kind="script: x"):
    return "Dag", f"{{tasks: [{{name: a, {kind}, {settings}}}]}}"


GOOD = [
    task("env: {A: 1, B: yes, C: 0644, D: 3.10, E: 1e3, F: 12:30, G: 2026-03-01, H: '', I: 0x1F, J: 1_000, K: é}"),
    task("env: {A: {secretKeyRef: {name: s, key: k}}}, envFrom: [{configMapRef: {name: c}}]"),
    task("dependsOn: null, timeout: ~, retries: 2.0, retryBackoff: 2, priority: -1, prestart: off"),
    task("retryDelay: 1h30m, timeout: 7d, startTimeout: 90s, skipOnExitCode: 3, failOnExitCode: [1, 2]"),
    task("resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 0.5}}"),
    task("when: false, expand: {b: [1, 2], a: '{{ [1] }}'}, maxParallel: 1"),
    task("podTemplate: {metadata: {labels: {a: b}}, spec: {nodeSelector: {c: d}}}, sensor: {}"),
    task("retries: 0", "python: {source: x, kwargs: {a: null, y: [~, 1.0, 9007199254740993], 1: {no: -0}}}"),
    task("retries: 0", "wait: {until: 2026-03-01T08:00:00Z}"),
    task("retries: 0", "wait: {approval: {}}"),
    dag("params: {n: {default: 1.0}, s: {default: null}, t: {}, u: {schema: {enum: [1, ~]}}}"),
    dag(
        "schedule: {cron: '@daily', start: 2026-03-01, end: 2026-04-01T00:00:00+02:00, catchup: Yes, since: 2026-03-02}"
    ),
    dag("schedule: null, files: {a/b.txt: \"\\u00e9\\r\\n\"}, description: ''"),
    dag("schedule: {once: true, cron: ~, timeZone: Etc/GMT+1}, timeZone: America/Port-au-Prince, files: {.a/..b: x}"),
    dag("schedule: {once: '2024-02-29 23:59 -0130', since: applied}"),
    dag("schedule: {every: 1h, once: ~, start: 2024-02-29t00:00:59.5z}"),
    dag("schedule: {cron: ['0 6 * * *', '@weekly'], assets: {all: [a, {any: [b, {all: [c, d]}]}]}}"),
    dag("schedule: {assets: {any: [a]}, cron: ~}"),
    ("DagRun", "{dag: some_id, logicalDate: 2026-03-01, params: {a: ~, b: 010}}"),
    ("Backfill", "{dag: d, start: 2026-03-01, end: 2026-03-02, rerun: failed}"),
    ("Pool", "{slots: 0}"),
]
BAD = [
    *map(task, ["retries: '2'", "retries: -1", "retries: 1.5", "retries: true", "retries: 99999999999999999999"]),
    *map(task, ["timeout: 90", "timeout: 5 m", "timeout: 1H", "timeout: ''", 'timeout: "5m\\n"', "timeout: ５m"]),
    *map(task, ["dependsOn: b", "dependsOn: [1]", "dependsOn: [~]", "triggerRule: ALL_DONE", "depends_on: []"]),
    *map(task, ["finally: 'true'", "finally: 1", "image: 3", "empty: true", "poolSlots: 0", "returns: JSON"]),
    *map(task, ["skipOnExitCode: 0", "failOnExitCode: [1, 256]", "failOnExitCode: [a]", "expand: {}"]),
    task("retries: 0", "command: [sleep, 1]"),
    task("retries: 0", "command: []"),
    *(dag(f"schedule: {{every: 1d, since: {since}}}") for since in ("today", "2026-02-30")),
    task("retries: 0", "python: {source: x, file: y}"),
    task("retries: 0", "wait: {}"),
    task("retries: 0", "sql: {connection: c, statements: []}"),
    ("Dag", "{tasks: []}"),
    ("Dag", "{tasks: [{name: 1, script: x}]}"),
    ("Dag", "{tasks: [{name: é, script: x}]}"),
    ("Dag", "{tasks: [{name: a}]}"),
    *map(dag, ["schedule: '@daily'", "maxActiveRuns: 0"]),
    *map(dag, ["files: {a: 1}", "params: {a: 1}", "suspend: 'no'"]),
    *(("DagRun", f"{{dag: d, logicalDate: {date}}}") for date in ("20260301", "01/03/2026", "2026-3-1")),
    *(
        dag(f"schedule: {{{each}}}")
        for each in ("", "once: ~", "cron: a, every: 1h", "cron: a, once: true, assets: {any: [a]}")
    ),
    *(dag(f"schedule: {{cron: {lines}}}") for lines in ("[]", "[1]", str(["@daily"] * 21))),
    *(dag(f"schedule: {{assets: {each}}}") for each in ("{all: []}", "{}", "{all: [a], any: [b]}")),
    *(dag(f"timeZone: '{zone}'") for zone in ("Europe/Berln", "Europe", "", "Local", "localtime", "+01:00")),
    *(dag(f"files: {{'{path}': x}}") for path in ("", "/a", "a/", "a//b", "./a", "a/../b", "..a")),
    *(("DagRun", f"{{dag: d, logicalDate: {date}}}") for date in ("2026-02-29", "0000-01-01", "2026-03-01T24:00")),
    ("DagRun", "{dag: d, actions: [{id: a, type: clear}, {id: a, type: approve}]}"),
    ("DagRun", "{}"),
    ("Backfill", "{dag: d, start: 2026-03-01}"),
    ("Pool", "{slots: -1}"),
]
GOOD_METADATA = "a.b, labels: {example.com/A_1: '', b: c.D}, annotations: {Example.com/a: any text}"
BAD_METADATA = ["A", "a, labels: {a b: c}", "a, labels: {A.com/b: c}", "a, labels: {a: b c}", "a, annotations: {/a: b}"]
# No schema can tell these, or only at a cost to every task.
BAD_ONCE_STORED = [
    *map(task, ["env: {A B: 1}", "env: {A: [1]}", "when: [a]", "resources: {limits: {cpu: [1]}}"]),
    *map(task, ["skipOnExitCode: a", "expand: {a: [1]}, expandItems: [{}]", "timeout: 99999w", "envFrom: [{}]"]),
    *map(
        dag, ["chains: [[1]]", "files: {a: x, a/b: x}", "schedule: {cron: 5}", "schedule: {assets: {all: [{any: []}]}}"]
    ),
]
# Only kubectl takes a key that overrides a merged one.
MERGED = "Dag", "{tasks: [&a {name: a, script: x}, {<<: *a, name: b}], chains: [[a, [b]]]}"


def text_of(case, name="case"):
    kind, spec = case
    return f"apiVersion: dagwright.dev/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n"


@pytest.fixture
def here(tmp_path):
    """Reads text that is saved as Windows does it."""

    def here(text):
        (tmp_path / "case.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
        return read([tmp_path / "case.yaml"])

    return here


def meaning(manifests):
    """As JSON text, in which 1, 1.0 and true differ. None if it is refused."""
    resources = (*manifests.dags, *manifests.runs, *manifests.backfills, *manifests.pools, *manifests.notifiers)
    resources += (*manifests.asset_updates, *manifests.task_templates)
    specs = [each.spec.model_dump() for each in resources]
    return None if manifests.errors else json.dumps(specs, sort_keys=True)


def stored(kube, text):
    """What the API server would store, or None. It reads YAML with kubectl's library, and is far quicker to ask."""
    path = kube.path(re.search(r"^kind: (\w+)", text, re.MULTILINE)[1])
    options = {"dryRun": "All", "fieldValidation": "Strict"}
    try:
        return kube.request("POST", path, {"Content-Type": "application/yaml"}, params=options, data=text.encode()).text
    except ApiError as error:
        if error.status not in (400, 422):
            raise
        return None


def test_both_accept_and_read_alike(kube, here):
    examples = (each for path in (ROOT / "examples").glob("*.yaml") for each in path.read_text().split("\n---\n"))
    for text in [*map(text_of, GOOD), text_of(GOOD[-1], GOOD_METADATA), *examples]:
        kept, meant = stored(kube, text), meaning(here(text))
        assert kept and meant, text
        assert meaning(here(kept)) == meant, text


def test_both_refuse(kube, here):
    texts = [*map(text_of, BAD), *(text_of(GOOD[-1], metadata) for metadata in BAD_METADATA)]
    assert [text for text in texts if meaning(here(text))] == []
    assert [text for text in texts if stored(kube, text)] == []


def test_what_only_the_operator_can_tell_stalls_the_dag_in_the_same_words(tenant, here):
    texts = {f"case-{index}": text_of(case, f"case-{index}") for index, case in enumerate(BAD_ONCE_STORED)}
    tenant.apply(*texts.values())
    for name, text in texts.items():
        stalled = condition(tenant.wait_for("Dag", name, lambda found: condition(found, "Stalled")), "Stalled")
        [error] = here(text).errors
        assert (stalled["status"], stalled["message"]) == ("True", error.partition(": ")[2])


def test_kubectl_reads_the_same_but_for_the_nulls_that_validate_warns_of(kube, here, tmp_path):
    with_null = dag("params: {a: {default: null}, b: {default: [~, {c: ~}]}}, timeout: ~")
    given = here("---\n".join(map(text_of, (GOOD[0], MERGED, with_null), "abc")))
    options = ("--dry-run=server", "--validate=false", "--output=json")
    applied = here(kube.kubectl("apply", *options, "--filename", tmp_path / "case.yaml").stdout)

    assert [each.spec for each in applied.dags[:2]] == [each.spec for each in given.dags[:2]]
    assert [warning.split(": ")[1] for warning in given.warnings if "drops this null" in warning] == [
        "params.a.default",
        "params.b.default[1].c",
    ]
    params = applied.dags[2].spec.params
    assert (params["a"].required, params["b"].default) == (True, [None, {}])
