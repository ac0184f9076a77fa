"""The task API's documented routes."""

import asyncio
import json
import re
from typing import Any

from aiohttp import web

from dagwright.core.failures import TaskError
from dagwright.engine.sessions import Session
from dagwright.server.bodies import read_json
from dagwright.server.task_context import whole_context


async def get_context(request: web.Request, session: Session) -> str:
    return as_json(whole_context(await session.facts()))


async def get_tasks(request: web.Request, session: Session) -> str:
    # All at once, since each waits for the commit that is under way.
    states = await asyncio.gather(*map(session.task_state, session.task_names))
    return as_json(dict(zip(session.task_names, states, strict=True)))


async def get_task(request: web.Request, session: Session) -> str:
    task, index = request.match_info["task"], _map_index(request)
    state = await session.task_state(task, index)
    if state is None:
        raise TaskError("NoSuchTask", f"this run has no task {task!r}, or no such instance of it")
    return as_json({"name": task, "state": state, "tries": await session.task_tries(task, index)})


async def get_xcom(request: web.Request, session: Session) -> str:
    task, key = request.match_info["task"], request.match_info["key"]
    return found(await session.xcom(task, key, _map_index(request)), f"the task {task!r} has no XCom {key!r}")


async def get_own_xcom(request: web.Request, session: Session) -> str:
    facts, key = await session.facts(), request.match_info["key"]
    index = None if facts.map_index < 0 else facts.map_index
    return found(await session.xcom(facts.task_id, key, index), f"this task has no XCom {key!r}")


async def put_xcom(request: web.Request, session: Session) -> None:
    # A misspelled flag must not leave a secret on show.
    if list(request.query.items()) not in ([], [("sensitive", "true")], [("sensitive", "false")]):
        raise TaskError("InvalidRequest", "the only query that this route takes is sensitive=true or sensitive=false")
    value = await read_json(request, session.limits.value_bytes)
    await session.push(request.match_info["key"], value, sensitive=request.query.get("sensitive") == "true")


async def get_state(request: web.Request, session: Session) -> str:
    key = request.match_info["key"]
    return found(await session.get_state(key), f"this task has no state {key!r}")


async def put_state(request: web.Request, session: Session) -> None:
    await session.set_state(request.match_info["key"], await read_json(request, session.limits.value_bytes))


async def delete_state(request: web.Request, session: Session) -> None:
    await session.delete_state(request.match_info["key"])


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def found(text: str | None, complaint: str) -> str:
    if text is None:
        raise TaskError("NotFound", complaint)
    return text


def _map_index(request: web.Request) -> int | None:
    if not request.query:
        return None
    if list(request.query) != ["mapIndex"] or not re.fullmatch("-1|[0-9]{1,9}", request.query["mapIndex"]):
        raise TaskError("InvalidRequest", "the only query that this route takes is mapIndex=NUMBER")
    index = int(request.query["mapIndex"])
    return None if index < 0 else index
