"""An entry of a DAG's `triggers`."""

from __future__ import annotations

from collections.abc import Mapping


class Webhook:
    """Starts a run for each request for which `when` holds. It and `params` may use `body`, `headers` and `query`."""

    def __init__(
        self,
        name: str,
        *,
        when: str | None = None,
        params: Mapping[str, object] | None = None,
        secret_key: str | None = None,
    ) -> None:
        self.name = name
        self.when = when
        self.params = params
        self.secret_key = secret_key
