"""Cosmos makes a task of each dbt model, and runs the real dbt on PostgreSQL with a connection's login."""

import sys

import sqlalchemy

from tests.providers.commands import run
from tests.runtime.runs import secret
from tests.support.machine import ROOT

PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nconfig-version: 2\nversion: '1.0.0'\n",
    "models/orders.sql": "select 1 as id, 5 as amount union all select 2, 7",
    "models/total.sql": "select sum(amount) as amount, '{{ var(\"day\", \"\") }}' as day from {{ ref('orders') }}",
    "models/schema.yml": "version: 2\nmodels:\n- name: orders\n  columns:\n  - name: id\n    data_tests: [unique]\n",
}
FILE = """
from pathlib import Path
from cosmos import DbtDag, ExecutionConfig, InvocationMode, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.profiles import PostgresUserPasswordProfileMapping

dbt = {{"dbt_executable_path": {dbt!r}, "invocation_mode": InvocationMode.SUBPROCESS}}
login = PostgresUserPasswordProfileMapping(conn_id="warehouse", profile_args={{"schema": "public"}})
shop = DbtDag(
    dag_id="shop",
    project_config=ProjectConfig(Path(__file__).parent / "shop", install_dbt_deps=False),
    profile_config=ProfileConfig("shop", "prod", profile_mapping=login),
    render_config=RenderConfig(**dbt),
    execution_config=ExecutionConfig(**dbt),
    operator_args={{"vars": {{"day": "{{{{ ds }}}}"}}}},
    files=["shop/**/*"],
)
"""


def test_models_and_their_tests_run_in_order(packages, tmp_path, postgres_url):
    for name, text in PROJECT.items():
        (path := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    dbt = tmp_path / "dbt"
    start = "from dbt.cli.main import cli; cli()"
    dbt.write_text(f'#!/bin/sh\nPYTHONPATH={ROOT}/.venv/dbt/site-packages exec {sys.executable} -S -c "{start}" "$@"\n')
    dbt.chmod(0o755)
    (tmp_path / "shop.py").write_text(FILE.format(dbt=str(dbt)))
    warehouse = secret("warehouse", uri=postgres_url, password=sqlalchemy.make_url(postgres_url).password or "unused")
    quiet = ("--env", "AIRFLOW__COSMOS__ENABLE_TELEMETRY", "--env", "DBT_SEND_ANONYMOUS_USAGE_STATS")

    result = run(tmp_path, tmp_path / "shop.py", [warehouse], "--airflow", "3", "--logical-date", "2026-03-01", *quiet)

    states = {task["name"]: task["state"] for task in result.tasks}
    assert states == dict.fromkeys(("orders.run", "orders.test", "total_run"), "success"), result.log
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        assert connection.exec_driver_sql("select * from total").all() == [(12, "2026-03-01")]
