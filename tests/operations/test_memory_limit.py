from concurrent.futures import ThreadPoolExecutor

from tests.support import loads


def test_the_operator_stays_within_its_memory_limit_also_across_a_restart(release):
    release.install(limits={"cycleRuns": 20})
    [kube] = release.watched
    chosen = (loads.joined_xcoms, loads.mapped_groups, loads.cycles, loads.asset_updates)
    with ThreadPoolExecutor(len(chosen)) as threads:
        list(threads.map(lambda load: load(kube), chosen))
    check_never_killed(release)

    release.restart()
    [joined] = (run for run in kube.list("DagRun") if run["spec"]["dag"] == "joined")
    loads.act(kube, joined["metadata"]["name"], type="clear", tasks=["use"])
    assert kube.finished(joined["metadata"]["name"])["counts"] == {"success": 70}
    check_never_killed(release)


def check_never_killed(release):
    [pod] = release.pods()
    assert pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "1Gi"
    assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
    assert "Traceback" not in release.log
