"""A test message, which the operator sends for a short-lived Notifier."""

import asyncio
import secrets
from contextlib import suppress

from dagwright.api.errors import ClientError, ForbiddenError
from dagwright.api.notifications import Delivery, SendTestMessage
from dagwright.client.creating import checked
from dagwright.client.resources import Resources, condition
from dagwright.kube.objects import Object
from dagwright.resources.notifier import NotifierSpec

_POLL_SECONDS = 0.3


async def send_test_message(resources: Resources, request: SendTestMessage) -> Delivery:
    spec = checked(NotifierSpec, {"connection": request.connection, "to": list(request.to), "test": True})
    name, ready = f"test-{secrets.token_hex(5)}", Object()
    try:
        await resources.create("notifiers", {"name": name}, spec)
    except ForbiddenError:
        advice = "Ask for the editor role"
        raise ForbiddenError(f"You may not create Notifiers in {resources.namespace}. {advice}") from None
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(request.timeout):
                while condition(found := await resources.get("notifiers", name), "Reconciling"):
                    ready = condition(found, "Ready")
                    await asyncio.sleep(_POLL_SECONDS)
                ready = condition(found, "Ready")
    finally:
        with suppress(ClientError):
            await resources.delete("notifiers", name)
    arrived = ready.get("reason") == "Delivered"
    return Delivery(arrived, "" if arrived else ready.get("message", "No answer in time"))
