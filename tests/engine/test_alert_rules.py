"""The shipped alert rules, evaluated by Prometheus on the metrics of a troubled morning."""

from collections import Counter, defaultdict

import yaml

from dagwright.server.metrics import Metrics
from tests.engine.world import Act, task
from tests.support.machine import ROOT, program, run

HOURLY = {"cron": "0 * * * *"}
STALLED = {"alertname": "DagwrightDagIsStalled", "reason": "InvalidSpec"}
MISSED = {"alertname": "DagwrightScheduleMissed", "reason": "InvalidSpec"}
UNDELIVERED = {"alertname": "DagwrightNotificationsUndelivered"}
DROPPED = {"alertname": "DagwrightNotificationsDropped"}


def scrape(metrics, named=True):
    samples = (each for family in metrics.families(named) for each in family.samples)
    return {series(each.name, job="dagwright", **each.labels): int(each.value) for each in samples}


def series(name, **labels):
    return name + "{" + ",".join(f'{label}="{value}"' for label, value in labels.items() if value) + "}"


def test_they_fire_for_a_typo_outlast_a_restart_and_end_with_a_run_in_time(world, tmp_path):
    scrapes, expected = [], []

    def after(seconds, *alerts):
        metrics = Metrics(world.operator.engine, Counter())
        world.wait(seconds)
        scrapes.append(scrape(metrics))
        expected.append(alerts)

    world.resync_seconds = 3600
    world.dag(task("a"), schedule=HOURLY)
    world.wait(1)
    after(10)
    world.dag(task("a"), schedule={"cron": "0 * * *"})
    after(10, STALLED)
    after(3700, STALLED, MISSED)
    own = {"job": "dagwright", "namespace": "default", "dag": "dag"}
    assert scrapes[-1][series("dagwright_schedules_missed_total", **own, reason="InvalidSpec")] == 1
    world.restart()
    world.dag(task("a"), schedule=HOURLY)
    after(10, MISSED)
    after(3600)

    expect_alerts(tmp_path, scrapes, dict(enumerate(expected)), **own)


def test_they_fire_for_a_receiver_that_is_down_and_for_a_message_that_is_given_up(world, tmp_path):
    world.dag(task("a"), notify=[{"connection": "hook", "events": ["succeeded"]}])
    world.wait(1)
    world.operator.engine.deliveries.retry_for = 900
    world.receivers.errors["hook"] = lambda _: "the receiver answered 503"
    metrics, scrapes = Metrics(world.operator.engine, Counter()), []
    world.trigger()
    for _ in range(30):
        scrapes.append(scrape(metrics))
        world.wait(60)
    expected = {5: [], 12: [UNDELIVERED], 29: [DROPPED]}
    expect_alerts(tmp_path, scrapes, expected, job="dagwright", namespace="default")


def expect_alerts(tmp_path, scrapes, alerts_by_minute, **own):
    """The scrapes count as a minute apart."""
    values = defaultdict(lambda: ["stale"] * len(scrapes))
    for minute, found in enumerate(scrapes):
        for name, value in found.items():
            values[name][minute] = str(value)
    checks = [
        {
            "expr": 'ALERTS{alertstate="firing"}',
            "eval_time": f"{minute}m",
            "exp_samples": [
                {"labels": series("ALERTS", alertstate="firing", severity="warning", **own, **alert), "value": 1}
                for alert in alerts
            ],
        }
        for minute, alerts in alerts_by_minute.items()
    ]
    inputs = [{"series": name, "values": " ".join(each)} for name, each in values.items()]
    evaluate(tmp_path, inputs, checks)


def test_they_fire_on_the_totals_of_a_scrape_without_a_token(world, tmp_path):
    world.resync_seconds = 3600
    world.acts["a"] = Act(exit=1)
    for cron, seconds in (("0 * * * *", 3700), ("0 * * *", 3700)):
        for name in ("one", "two"):
            world.apply("Dag", name, {"tasks": [task("a")], "schedule": {"cron": cron}})
        world.wait(seconds)
    found = scrape(Metrics(world.operator.engine, Counter()), named=False)
    inputs = [{"series": name, "values": str(value)} for name, value in found.items()]
    firing = 'count(ALERTS{alertstate="firing"})'
    evaluate(tmp_path, inputs, [{"expr": firing, "eval_time": "0m", "exp_samples": [{"labels": "{}", "value": 3}]}])


def evaluate(tmp_path, inputs, checks):
    rules = (ROOT / "charts/dagwright/files/alerts.yaml").read_text()
    (tmp_path / "rules.yaml").write_text(rules.replace("@JOB@", "dagwright"))
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": checks}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [test]}))
    run(program("promtool"), "test", "rules", tmp_path / "test.yaml")
