"""What a task reads and writes through the task API: XComs, its own state, variables and other Dags' runs."""

from __future__ import annotations

import json
import os

from dagwright.runtime import masking, values
from dagwright.runtime.api import segment
from dagwright.sdk.exceptions import NotFound, Refused
from dagwright.sdk.variables import environment_name, initial_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dagwright.runtime.api import Api

ABSENT: Any = object()


def within_limit(data: Any, limit: int, what: str) -> bytes:
    """Serialises encoded data, and raises `Refused` if it is too large. Checking here saves sending it first."""
    text = values.to_json(data)
    if len(text) > limit:
        raise Refused("XComTooLarge", f"{what} is {len(text):,} bytes, and the limit is {limit:,}. {values.ADVICE}")
    return text


def path_of(store: str, key: str) -> str:
    if not isinstance(key, str) or not key:
        raise Refused("InvalidKey", f"a key must be text that is not empty, and {key!r} is not")
    return f"/{store}/{segment(key)}"


class XComs:
    def __init__(self, api: Api, limit: int) -> None:
        self._api = api
        self._limit = limit

    def push(self, key: str, value: Any, sensitive: bool) -> None:
        data = values.encode(value)
        if sensitive:
            masking.add(data)
        path = path_of("xcoms", key) + ("?sensitive=true" if sensitive else "")
        self._api.call("PUT", path, within_limit(data, self._limit, f"the XCom {key!r}"))

    def pull(self, default: Any, **arguments: Any) -> Any:
        """Reads XComs. Those of a mapped task come a page at a time, so the operator never holds them all."""
        # The default need not be JSON, so a sentinel that no task can push is sent in its place.
        absent = None if default is None else {values.TAG: "absent"}

        def fetch(**more: int) -> tuple[Any, int | None]:
            answer = self._api.post("/runtime/pull", {**arguments, "default": absent, **more})
            data = answer["value"]
            if answer["sensitive"]:
                masking.add(data)
            if absent and isinstance(data, list) and absent in data:
                return [default if item == absent else values.decode(item) for item in data], answer["next"]
            return default if data == absent else values.decode(data), answer["next"]

        value, after = fetch()
        while after is not None:
            page, after = fetch(after=after)
            value += page
        return value


class OtherDags:
    """For operators that would need no pod, but run in one. Their settings are those of `wait.dag` and `trigger`."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def look(self, settings: dict[str, Any]) -> Any:
        """How the wait ends, as an `outcome` and a `message`, or None if it goes on."""
        return self._api.post("/runtime/other-dag", settings)

    def trigger(self, settings: dict[str, Any]) -> Any:
        """Starts one run, however often the request has to be sent. Gives its `id` and its `runId`."""
        return self._api.post("/runtime/trigger", {"trigger": settings, "nonce": os.urandom(16).hex()})

    def outcome(self, settings: dict[str, Any], run: int) -> Any:
        """As `look`, for the run that `trigger` has started."""
        return self._api.post("/runtime/triggered", {"trigger": settings, "run": run})


class ByName:
    """Gives `thing.name`, `thing["name"]` and `thing.get("name", default)`, as Airflow's `var.value` and `conn` do."""

    def __getitem__(self, name: str) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def get(self, name: str, default: Any = ABSENT) -> Any:
        try:
            return self[name]
        except NotFound:
            if default is ABSENT:
                raise
            return default


def _variable_path(key: str) -> str:
    """With an initial value, the answer to a GET is `false` while that counts, and a DELETE is remembered."""
    return path_of("variables", key) + ("?initial=true" if initial_name(key) in os.environ else "")


def _mask_variable(key: str, text: str) -> None:
    """A value that replaces a secret is one too, whatever its key."""
    masking.add_variable(key, text, is_secret=masking.has(os.environ.get(initial_name(key), "")))


class Variables(ByName):
    def __init__(self, api: Api, as_json: bool) -> None:
        self._api = api
        self._as_json = as_json

    def __getitem__(self, name: str) -> Any:
        text: Any = os.environ.get(environment_name(name))
        text = self._api.get(_variable_path(name)) if text is None else text
        text = os.environ[initial_name(name)] if text is False else text
        if text is None:
            raise NotFound(f"no variable {name!r}. Add that key to a ConfigMap labelled dagwright.dev/variables")
        _mask_variable(name, text)
        try:
            return json.loads(text) if self._as_json else text
        except ValueError as error:
            raise Refused("InvalidJSON", f"the variable {name!r} is not JSON: {error}") from None


class VariableWriter:
    """Apart from `Variables`, whose attributes are the names of variables."""

    def __init__(self, api: Api, limit: int) -> None:
        self._api = api
        self._limit = limit

    def put(self, key: str, text: str) -> None:
        path, body = path_of("variables", key), within_limit(text, self._limit, f"the variable {key!r}")
        _mask_variable(key, text)
        self._api.call("PUT", path, body)

    def delete(self, key: str) -> None:
        self._api.call("DELETE", _variable_path(key))


class Connections(ByName):
    def __getitem__(self, name: str) -> Any:
        from dagwright.sdk.connections import Connection

        return Connection.get(name)
