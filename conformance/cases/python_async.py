"""A coroutine can be a task."""

# /// conformance
# row = "python"
# airflow = [3]
# expect.xcom.work.return_value = 3
# ///

import asyncio

from airflow.sdk import DAG, task

with DAG("case"):

    @task
    async def work():
        await asyncio.sleep(0)
        return 3

    work()
