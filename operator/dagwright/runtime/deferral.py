"""Runs a task that defers. Its trigger runs in the task's own pod, and the task then resumes there."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import MutableMapping
from typing import Any

from dagwright.sdk.dates import as_duration
from dagwright.sdk.exceptions import (
    FailTask,
    SkipTask,
    TaskDeferralError,
    TaskDeferralTimeout,
    TaskDeferred,
    TaskFailure,
)
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.sensors import BaseSensorOperator


def resume(task: BaseOperator, fresh: dict[str, Any], deferred: TaskDeferred, context: MutableMapping[str, Any]) -> Any:
    """Waits and resumes, as often as the task defers. Returns the task's result.

    Airflow resumes in a new operator, so the task gets back the attributes `fresh`, which it had before `execute`.
    """
    while True:
        try:
            return _resume_once(task, fresh, deferred, context)
        except TaskDeferred as again:
            deferred = again
        except SkipTask:
            raise
        except TaskFailure as error:
            if not isinstance(task, BaseSensorOperator):
                raise
            if task.soft_fail or task.never_fail:
                raise SkipTask(str(error)) from error
            if isinstance(error, TaskDeferralTimeout):
                raise FailTask(str(error)) from error
            raise


def _resume_once(
    task: BaseOperator, fresh: dict[str, Any], deferred: TaskDeferred, context: MutableMapping[str, Any]
) -> Any:
    trigger: Any = deferred.trigger
    timeout: Any = deferred.timeout
    trigger.task_instance = context["ti"]
    seconds = None if timeout is None else as_duration(timeout).total_seconds()
    print(f"Waiting for {type(trigger).__name__}")
    event = _wait(trigger, seconds)
    if not event.ends_as:
        task.__dict__ = dict(fresh)
        return getattr(task, deferred.method_name)(context, **{**(deferred.kwargs or {}), "event": event.payload})
    pushed = dict(event.xcoms or {})
    result = pushed.pop("return_value", None) if event.ends_as == "success" else None
    for key, value in pushed.items():
        context["ti"].xcom_push(key, value)
    if event.ends_as != "success":
        raise (SkipTask if event.ends_as == "skipped" else TaskFailure)(f"{type(trigger).__name__} ended the task")
    return result


def _wait(trigger: Any, seconds: float | None) -> Any:
    """The trigger's first event."""
    name = type(trigger).__name__
    loop = asyncio.new_event_loop()
    waiting = loop.create_task(_first_event(trigger))
    try:
        loop.run_until_complete(asyncio.wait([waiting], timeout=seconds))
        if not waiting.done():
            raise TaskDeferralTimeout(f"{name} gave no event within {seconds:g} s")
        return waiting.result()
    except TaskDeferralTimeout:
        raise
    except BaseException as error:
        if waiting.done() and isinstance(error, Exception) and not isinstance(error, TaskDeferralError):
            raise TaskDeferralError(f"{name} failed: {type(error).__name__}: {error}") from error
        if not isinstance(error, TaskDeferralError):
            _finish(loop, trigger.on_kill())
        raise
    finally:
        waiting.cancel()
        _finish(loop, asyncio.wait([waiting]))
        _finish(loop, loop.shutdown_asyncgens())
        _finish(loop, trigger.cleanup())
        loop.close()


async def _first_event(trigger: Any) -> Any:
    async for event in trigger.run():
        return event
    raise TaskDeferralError(f"{type(trigger).__name__} ended with no event")


def _finish(loop: asyncio.AbstractEventLoop, step: Any) -> None:
    """Runs a step of cleaning up, whose failure must not hide the outcome."""
    try:
        loop.run_until_complete(step)
    except Exception:
        traceback.print_exc()
