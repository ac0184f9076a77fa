"""Inputs within the default limits that cost the operator much memory or time. Each returns once it is taken in."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.support.kube import Kube, Object, condition
from tests.support.machine import eventually

_LONGEST = 600


def _each(count: int) -> Object:
    return {"n": f"{{{{ range({count}) | list }}}}"}


def _succeed(kube: Kube, run: str) -> None:
    status = kube.finished(run, _LONGEST)
    assert status["phase"] == "Succeeded", status


def _wait_for_count(kube: Kube, run: str, state: str, count: int) -> None:
    kube.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get(state, 0) >= count, _LONGEST)


def act(kube: Kube, run: str, **action: object) -> None:
    kube.patch("DagRun", run, {"spec": {"actions": [{"id": "only", **action}]}})
    done = kube.wait_for("DagRun", run, lambda found: found["status"].get("actions"), _LONGEST)
    assert done["status"]["actions"][0]["result"] == "Applied", done["status"]


def joined_xcoms(kube: Kube) -> None:
    """30 MB of XComs, which 40 templates read at once."""
    extract = {"name": "extract", "expand": _each(30), "python": {"source": "def main(n): return 'x' * 1_000_000"}}
    when = "{{ ti.xcom_pull('extract') | length == 30 }}"
    kube.dag(
        "joined", extract, {"name": "use", "dependsOn": ["extract"], "expand": _each(40), "when": when, "empty": True}
    )
    assert kube.finished(kube.trigger("joined"), _LONGEST)["counts"] == {"success": 70}


def mapped_groups(kube: Kube) -> None:
    """19 runs of a group of 20 steps by 5,000 items, whose Pool does not exist."""
    steps = [
        {"name": f"s{n}", "dependsOn": [f"s{n - 1}"] * bool(n), "group": "g", "pool": "absent", "script": "true"}
        for n in range(20)
    ]
    kube.dag("groups", *steps, groups=[{"name": "g", "expand": _each(5000)}], maxActiveRuns=19)
    runs = [kube.trigger("groups") for _ in range(19)]
    _wait_for_count(kube, runs[0], "queued", 5000)
    kube.wait_for("DagRun", runs[-1], lambda found: "InstanceLimit" in str(found["status"]), _LONGEST)


def cycles(kube: Kube) -> None:
    """A Dag that updates its own asset, and one that triggers itself twice."""
    kube.dag("own-asset", {"name": "a", "empty": True, "outlets": ["x"]}, schedule={"assets": {"any": ["x"]}})
    kube.dag("twice", *({"name": name, "trigger": {"dag": "twice"}} for name in "ab"))
    for name in ("own-asset", "twice"):
        kube.trigger(name)
        kube.wait_for("Dag", name, lambda dag: condition(dag, "Stalled").get("reason") == "CycleLimit", _LONGEST)


def asset_updates(kube: Kube) -> None:
    """3,000 updates start a run whose 3,000 instances each render a template."""
    use = {"name": "use", "empty": True, "expand": _each(3000), "when": "{{ item.n >= 0 }}"}
    kube.dag("consumer", use, schedule={"assets": {"all": ["part", "done"]}})
    kube.wait_for("Dag", "consumer", lambda dag: condition(dag, "Ready")["status"] == "True")
    parts = {"name": "parts", "empty": True, "expand": _each(3000), "outlets": ["part"]}
    kube.dag("producer", parts, {"name": "end", "empty": True, "dependsOn": ["parts"], "outlets": ["done"]})
    kube.trigger("producer")
    kube.wait_for("Dag", "consumer", lambda dag: dag["status"].get("lastResult") == "Succeeded", _LONGEST)


def edit_with_pending_runs(kube: Kube) -> None:
    """A Dag is edited while 53 runs wait, each with 400 objects in a `uniqueItems` param."""
    params = {"rows": {"schema": {"type": "array", "uniqueItems": True}}}
    kube.dag("edited", {"name": "gate", "wait": {"approval": {}}}, params=params, maxActiveRuns=1)
    runs = [kube.trigger("edited", params={"rows": [{"n": n} for n in range(400)]}) for _ in range(54)]
    _wait_for_count(kube, runs[0], "waiting", 1)
    kube.dag("edited", {"name": "nothing", "empty": True}, params=params, maxActiveRuns=2)
    _succeed(kube, runs[-1])


def timers_at_one_instant(kube: Kube) -> None:
    """50,000 waits end at the same moment."""
    moment = datetime.now(UTC) + timedelta(seconds=30)
    kube.dag("timers", {"name": "wait", "expand": _each(50_000), "wait": {"until": moment.isoformat()}})
    _succeed(kube, kube.trigger("timers"))


def approvals(kube: Kube) -> None:
    """One action approves 50,000 instances."""
    kube.dag("approvals", {"name": "ask", "expand": _each(50_000), "wait": {"approval": {}}})
    _wait_for_count(kube, run := kube.trigger("approvals"), "waiting", 50_000)
    me = kube.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", json={}).json()["status"]["userInfo"]
    act(kube, run, type="approve", by=me["username"])
    _succeed(kube, run)


def depends_on_past(kube: Kube) -> None:
    """20,000 instances wait for an earlier run."""
    gate = {"name": "gate", "wait": {"duration": "{{ params.wait }}"}}
    each = {"name": "each", "dependsOn": ["gate"], "expand": _each(20_000), "dependsOnPast": True, "empty": True}
    kube.dag("past", gate, each, params={"wait": {"default": "1s"}})
    kube.trigger("past", logicalDate="2026-01-01", params={"wait": "30s"})
    _succeed(kube, kube.trigger("past", logicalDate="2026-01-02"))


def queued_and_cleared(kube: Kube) -> None:
    """100,000 instances wait for a Pool, and one action clears them."""
    kube.dag("queued", *({"name": name, "expand": _each(50_000), "pool": "absent", "script": "true"} for name in "ab"))
    _wait_for_count(kube, run := kube.trigger("queued"), "queued", 100_000)
    act(kube, run, type="clear")
    _wait_for_count(kube, run, "queued", 100_000)


def idle_dags(kube: Kube) -> None:
    """2,000 different Dags of 100 tasks."""

    def apply(number: int) -> None:
        script = f"echo {number} {{{{ ds }}}}"
        tasks = ({"name": f"t{n}", "dependsOn": [f"t{n - 1}"] * bool(n), "script": script} for n in range(100))
        kube.create({"kind": "Dag", "metadata": {"name": f"idle-{number}"}, "spec": {"tasks": list(tasks)}})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(apply, range(2000)))
    eventually(lambda: kube.get("Dag", "idle-1999")["status"].get("tasks"), "the last Dag", _LONGEST, every=2)
