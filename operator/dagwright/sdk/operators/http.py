"""Tasks that call a service. They compile to `http` tasks, so their pods import none of the project's code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from dagwright.sdk.declaring import DeclarationError, refuse
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.sensors import BaseSensorOperator
from dagwright.sdk.references import Reference


class HttpOperator(BaseOperator):
    """Sends one request. The result is the answer's body, parsed if it is JSON.

    It fails if the template `until` is false of the `response`.
    """

    runs_without_python = True
    template_fields: Sequence[str] = ("http_conn_id", "url", "path", "query", "headers", "json", "body")

    def __init__(
        self,
        *,
        http_conn_id: str | Reference | None = None,
        url: str | Reference | None = None,
        method: str | None = None,
        path: str | Reference | None = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, Any] | None = None,
        json: Any = None,
        body: str | Reference | None = None,
        expect: int | str | Sequence[int | str] | None = None,
        until: str | None = None,
        request_timeout: timedelta | float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if (http_conn_id is None) == (url is None):
            raise DeclarationError(f"{self.task_id} needs either http_conn_id, the Secret of the service, or url")
        if not isinstance(until, (str, type(None))):
            raise DeclarationError('until is a template, such as "{{ response.json.done }}", and not a function')
        self.http_conn_id = http_conn_id
        self.url = url
        self.method = method
        self.path = path
        self.query = query
        self.headers = headers
        self.json = json
        self.body = body
        self.expect = expect
        self.until = until
        self.request_timeout = request_timeout


class HttpSensor(BaseSensorOperator, HttpOperator):
    """Polls until the status is as expected, and the template `until` is true of the `response`."""

    runs_without_python = True

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        advice = "It rides out a service that is away by itself. Add other statuses to expect="
        refuse(self.task_id, {name: (getattr(self, name), advice) for name in ("silent_fail", "never_fail")})

    execute = BaseOperator.execute
