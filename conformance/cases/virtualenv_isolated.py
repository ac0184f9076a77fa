"""Without the system's packages, a virtualenv has none of them."""

# /// conformance
# row = "virtualenvs"
# airflow = [3]
# expect.xcom.work.return_value = [false, ["a"]]
# ///

from airflow.sdk import DAG, task

with DAG("case"):

    @task.virtualenv(system_site_packages=False, expect_airflow=False, string_args=["a"])
    def work():
        import importlib.util

        return [bool(importlib.util.find_spec("jinja2")), globals()["virtualenv_string_args"]]

    work()
