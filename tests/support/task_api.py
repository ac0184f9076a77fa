"""Calling an operator's task API with a task's token."""

from typing import Any

import requests

from tests.support.machine import eventually
from tests.support.operator import Operator


def ask_once(
    replica: Operator, token: str, method: str, path: str, headers: Any = (), **more: Any
) -> requests.Response:
    headers = dict(headers, Authorization=f"Bearer {token}")
    return requests.request(method, f"{replica.url}/task/v1{path}", headers=headers, timeout=60, **more)


def task_api(*request: Any, **more: Any) -> requests.Response:
    """Asks again after a 503, as the runtime does. A slow API server is enough to cause one."""
    answers: list[requests.Response] = []

    def is_answered() -> bool:
        answers.append(ask_once(*request, **more))
        return answers[-1].status_code != 503

    eventually(is_answered, lambda: answers[-1].text)
    return answers[-1]
