"""Input past a limit is refused under a cap on memory and CPU time, while other Dags go on."""

import gzip
import json
import resource
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.operations.steps import check_each_ran_once, start_held_run
from tests.support.kube import condition
from tests.support.machine import eventually
from tests.support.task_api import task_api

MIB = 2**20
TEMPLATES = {
    "memory": "{{ 'a' * 10**10 }}",
    "power": "{{ 9**(9**9) }}",
    "loop": "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
}


def test_bodies_templates_nesting_and_rates(stopped_operator, service):
    operator, kube = stopped_operator, stopped_operator.kube
    operator.settings["limits"] = {"requestsPerSecond": 5}
    held, token = start_held_run(operator.start(), service)
    process = psutil.Process(operator.process.pid)
    # Threads count with their whole stacks. What is sent below would take gigabytes.
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 200 * MIB,) * 2)
    process.rlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + 20,) * 2)

    kube.dag("templates", *({"name": name, "empty": True, "when": text} for name, text in TEMPLATES.items()))
    templates = kube.trigger("templates")
    kube.dag("good", {"name": "a", "empty": True, "when": "{% for n in [1] %}true{% endfor %}"})
    for depth in (600, 1100):
        run = {"apiVersion": "dagwright.dev/v1alpha1", "kind": "DagRun", "metadata": {"name": f"deep-{depth}"}}
        text = json.dumps(run | {"spec": {"dag": "good", "params": {"a": "?"}}}).replace(
            '"?"', "[" * depth + "]" * depth
        )
        kube.request("POST", kube.path("DagRun"), {"Content-Type": "application/json"}, data=text)

    bomb = gzip.compress(b" " * 16 * MIB) * 32

    def send_bomb(_):
        answer = task_api(operator, token, "PUT", "/xcoms/a", {"Content-Encoding": "gzip"}, data=bomb)
        return answer.status_code

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(send_bomb, range(4))) == {413}
        answers = Counter(threads.map(lambda _: task_api(operator, token, "GET", "/tasks").status_code, range(200)))
    assert set(answers) == {200, 429}

    assert kube.finished(kube.trigger("good"))["phase"] == "Succeeded"
    assert kube.finished(templates)["counts"] == {"failed": len(TEMPLATES)}
    assert "nested more than 120 deep" in condition({"status": kube.finished("deep-600")}, "Finished")["message"]
    # This test's own JSON reader cannot read the deeper one.
    eventually(lambda: "nested more than 120 deep" in kube.request("GET", kube.path("DagRun", "deep-1100")).text)
    service.release()
    check_each_ran_once(operator, service, held)


def test_yaml_aliases(tmp_path):
    aliases = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    (tmp_path / "aliases.yaml").write_text(aliases)
    capped = ["sh", "-c", 'ulimit -d 300000 && ulimit -t 10 && exec "$@"', "sh", sys.executable, "-m", "dagwright"]
    done = subprocess.run([*capped, "validate", tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "aliases.yaml:7: " in done.stderr and "limit of 3 MiB" in done.stderr
