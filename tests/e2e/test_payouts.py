"""examples/host-payouts.yaml as real pods on real PostgreSQL, with each step killed just after its effect."""

import psycopg
import yaml

from tests.runtime.runs import secret
from tests.runtime.services import Service
from tests.support.machine import ROOT, eventually

SCHEMA = """
    CREATE TABLE reservations (host_id integer, amount numeric, checkout_date date);
    CREATE TABLE host_payouts (day date, host_id integer, amount numeric);
    INSERT INTO reservations SELECT n % 3, 10, date '2026-03-01' + n % 2 FROM generate_series(1, 600) AS n;
"""


def test_killed_after_each_effect_it_pays_every_host_once(operator, postgres_url):
    kube = operator.kube
    example = yaml.safe_load((ROOT / "examples/host-payouts.yaml").read_text())
    del example["spec"]["schedule"]

    def kill(task):
        [pod] = kube.list("Pod", labels=f"dagwright.dev/task={task}")
        kube.delete("Pod", pod["metadata"]["name"], gracePeriodSeconds=1)
        return pod

    def payments(call):
        return {"id": "job-1"} if call.path == "/jobs" else {"batch": "batch-7"}

    with psycopg.connect(postgres_url, autocommit=True) as database, Service(payments, ["/jobs/job-1"]) as service:

        def count(query):
            return database.execute(f"SELECT count(*) FROM {query}").fetchone()[0]

        database.execute(SCHEMA)
        database.execute("BEGIN; LOCK host_payouts")
        payments_uri = service.url.replace("//", "//:token-for-payments@")
        kube.apply(secret("warehouse", uri=postgres_url), secret("payments", uri=payments_uri), example)
        run = kube.trigger("host-payouts", logicalDate="2026-03-01", params={"currency": "USD"})

        # With the operator away, the task commits and cannot say so.
        eventually(lambda: count("pg_locks WHERE relation = 'host_payouts'::regclass AND NOT granted"))
        operator.kill()
        database.execute("COMMIT")
        eventually(lambda: count("host_payouts") == 3)
        first_commit = database.execute("SELECT DISTINCT xmin::text FROM host_payouts").fetchall()
        kube.wait_for("Pod", kill("total")["metadata"]["name"], has_stopped)
        operator.start()

        eventually(lambda: service.bodies("/jobs/job-1"))
        killed = kill("pay")
        assert "token-for-payments" not in str(killed)
        eventually(lambda: len(service.bodies("/jobs/job-1")) == 2)
        service.release()

        status = kube.finished(run)
        assert status["phase"] == "Succeeded", status
        assert database.execute("SELECT DISTINCT xmin::text FROM host_payouts").fetchall() != first_commit
        paid = database.execute("SELECT host_id, amount FROM host_payouts ORDER BY host_id").fetchall()
        assert paid == [(0, 1000), (1, 1000), (2, 1000)]
        assert service.bodies("/jobs") == [{"day": "2026-03-01", "hosts": 3, "currency": "USD"}]
        assert {call.headers["Authorization"] for call in service.calls} == {"Bearer token-for-payments"}


def has_stopped(pod):
    return any("terminated" in container["state"] for container in pod["status"].get("containerStatuses", []))
