"""The peak memory of the payouts example's `total` task, by the size of its input: `python -m benchmarks.sql_memory`.

A second task selects every reservation, and is stopped by the XCom limit.
"""

import tempfile
from pathlib import Path

import psycopg
import yaml

from tests.runtime.runs import before_start, dag, run, secret
from tests.support.databases import Postgres
from tests.support.machine import ROOT

SCHEMA = """
    CREATE UNLOGGED TABLE reservations AS
    SELECT n % 1000 AS host_id, 10 AS amount, date '2026-03-01' AS checkout_date FROM generate_series(1, {}) AS n;
    CREATE TABLE host_payouts (day date, host_id integer, amount numeric);
"""
# Not `getrusage`, whose figure carries over from the process that started this one.
PRINT_PEAK = """
    import atexit
    @atexit.register
    def record():
        [peak] = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
        with open(os.environ["FOLDER"] + "/" + os.environ["DAG_TASK_ID"], "w") as file:
            file.write(peak)
"""


def measure(url: str, rows: int, folder: Path) -> str:
    with psycopg.connect(url) as database:
        database.execute(SCHEMA.format(rows))
    total = yaml.safe_load((ROOT / "examples/host-payouts.yaml").read_text())["spec"]["tasks"][0]
    everything = {"name": "everything", "sql": {"connection": "warehouse", "statements": ["TABLE reservations"]}}
    after = {"name": "after", "script": "sleep 1", "finally": True}
    manifest = dag(total, everything, after, defaults={"env": before_start(folder / "site", PRINT_PEAK)})
    result = run(folder, manifest, secret("warehouse", uri=url), args=("--logical-date", "2026-03-01"))
    assert result.value("total") == 1000
    peaks = {name: int((folder / name).read_text()) / 1024 for name in ("total", "everything")}
    return ", ".join(f"{name} {peak:.1f} MiB ({result[name]['reason'] or 'success'})" for name, peak in peaks.items())


def main() -> None:
    with Postgres() as server:
        for rows in (10_000, 10_000_000):
            with tempfile.TemporaryDirectory() as folder:
                print(f"{rows:>10,} rows: {measure(server.new_database(), rows, Path(folder))}")


if __name__ == "__main__":
    main()
