"""Starts a run for a webhook's delivery, as one of the Dag's `triggers` says.

The run is named after the delivery, so Kubernetes itself refuses a second one. For a run whose DagRun has since been
removed, the operator does.
"""

import asyncio
import base64
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from hashlib import sha256

from aiohttp import web

from dagwright.api.errors import ClientError, RefusedError, UnauthenticatedError, UnavailableError
from dagwright.api.operation import NAMESPACE_STEP
from dagwright.api.runs import GetRunRow
from dagwright.client import creating
from dagwright.client.base import History
from dagwright.client.resources import Resources
from dagwright.core.caching import CallCache
from dagwright.core.failures import TaskError
from dagwright.core.names import kube_name
from dagwright.gateway.deliveries import Delivery
from dagwright.gateway.limits import Limits
from dagwright.kube.api import Api
from dagwright.kube.objects import Object
from dagwright.resources.base import DISPOSABLE_ANNOTATION, ONCE_ANNOTATION, REQUESTED_BY_ANNOTATION
from dagwright.resources.dagrun import DagRunSpec
from dagwright.resources.settings import KIB, MIB
from dagwright.resources.triggers import WEBHOOK_SECRET, Trigger
from dagwright.resources.values import parse_time
from dagwright.server.bodies import chunks_of
from dagwright.server.rest import body_error
from dagwright.templates.renderer import Renderer

LARGEST_BODY = 8 * MIB
# Bodies are read before their senders are known. Past this much in all, only small ones are.
_HELD_BYTES, _SMALL_BODY = 64 * MIB, 64 * KIB
# Deliveries that have no id are one if they say the same within this time.
_SAME_SECONDS = 300
_READ_SECONDS = 2
_BODY_SECONDS = 20
_HISTORY_SECONDS = 2
_REFUSED = f"No such webhook, or the token or signature does not fit its key in the Secret {WEBHOOK_SECRET}"

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(
        self,
        api: Api,
        serves: Callable[[str], bool],
        history_of: Callable[[str], History],
        renderer: Renderer,
        limits: Limits,
    ) -> None:
        self._api, self._serves, self._history_of = api, serves, history_of
        self._renderer, self._limits = renderer, limits
        self._read = CallCache[Object | None](_READ_SECONDS, falsy_seconds=0.5)
        self._held = 0

    def route(self, root: str) -> web.RouteDef:
        return web.post(f"{root}/hooks/{NAMESPACE_STEP}/{{dag}}/{{trigger}}", self._handle)

    async def _handle(self, request: web.Request) -> web.Response:
        namespace, name = request.match_info["namespace"], request.match_info["trigger"]
        # By namespace too, since all tenants' deliveries may come from one address, such as GitHub's.
        sender = self._limits.address_of(request), self._serves(namespace) and namespace
        async with self._limits.admitted(sender), self._received(request) as delivery:
            resources = Resources(self._api, namespace)
            dag = await self._authenticate(resources, request.match_info["dag"], name, delivery)
            if delivery.is_ping:
                return _answer(None, False, "The webhook is set up")
            return await self._start(resources, dag, name, delivery)

    @asynccontextmanager
    async def _received(self, request: web.Request) -> AsyncIterator[Delivery]:
        body = bytearray()
        try:
            try:
                async with asyncio.timeout(_BODY_SECONDS):
                    async for chunk in chunks_of(request, LARGEST_BODY):
                        body += chunk
                        self._held += len(chunk)
                        if self._held > _HELD_BYTES and len(body) > _SMALL_BODY:
                            raise UnavailableError("The server holds too many large deliveries. Send it again")
            except TaskError as error:
                raise body_error(error, LARGEST_BODY) from None
            except TimeoutError:
                raise RefusedError("The body did not arrive in time") from None
            yield Delivery({name.lower(): text for name, text in request.headers.items()}, request.query, bytes(body))
        finally:
            self._held -= len(body)

    async def _authenticate(self, resources: Resources, dag_name: str, name: str, delivery: Delivery) -> Object:
        """Gives the Dag. A stranger learns nothing from a refusal, so only the log has its cause."""

        async def read(plural: str, its_name: str) -> Object | None:
            return await self._read.get(
                (resources.namespace, plural, its_name), partial(resources.find, plural, its_name)
            )

        if not (self._serves(resources.namespace) and (secret := await read("secrets", WEBHOOK_SECRET))):
            cause = f"the namespace is not served, or has no Secret {WEBHOOK_SECRET}"
        elif not (dag := await read("dags", dag_name)):
            cause = "there is no such Dag"
        elif not (trigger := next((each for each in dag["spec"].get("triggers", ()) if each["name"] == name), None)):
            cause = "the Dag has no such trigger"
        elif (key := Trigger.model_construct(**trigger).key_in_secret(dag_name)) not in (secret.get("data") or {}):
            cause = f"the Secret {WEBHOOK_SECRET} has no key {key}"
        elif not delivery.is_from(base64.b64decode(secret["data"][key]).strip()):
            cause = "the token or signature is wrong"
        else:
            return dag
        log.warning("Refused a delivery to %.300r: %s", f"{resources.namespace}/{dag_name}/{name}", cause)
        raise UnauthenticatedError(_REFUSED)

    async def _start(self, resources: Resources, dag: Object, name: str, delivery: Delivery) -> web.Response:
        dag_name, spec = dag["metadata"]["name"], await creating.spec_of(dag)
        trigger, owner = next(each for each in spec.triggers if each.name == name), f"{resources.namespace}/{dag_name}"
        try:
            given = delivery.json, delivery.plain_headers, dict(delivery.query)
            params = await self._renderer.render_trigger(trigger, *given, owner)
        except TaskError as error:
            raise RefusedError(error.message) from None
        if params is None:
            return _answer(None, False, "The trigger's `when` is false")
        run, is_known = await self._name_of(resources, f"{dag_name}/{name}", delivery)
        if not is_known:
            await creating.check_params(self._renderer.check_params, spec, params, owner)
            annotations = {
                DISPOSABLE_ANNOTATION: "true",
                ONCE_ANNOTATION: "true",
                REQUESTED_BY_ANNOTATION: f"webhook:{name}",
            }
            run_spec = creating.checked(DagRunSpec, {"dag": dag_name, "params": params})
            if await resources.create("dagruns", {"name": run, "annotations": annotations}, run_spec):
                log.info("Started %s/%s for the webhook %s", resources.namespace, run, name)
                return _answer(run, True, "The run has been created")
        return _answer(run, False, "This delivery has its run already")

    async def _name_of(self, resources: Resources, hook: str, delivery: Delivery) -> tuple[str, bool]:
        """The name of the delivery's run, and whether that run is known to exist."""

        def name(*parts: bytes) -> str:
            digest = sha256(b"\0".join((hook.encode(), *parts))).hexdigest()
            return f"{kube_name(hook.replace('/', '-'), 46)}-{digest[:16]}"

        if delivery.id:
            with suppress(ClientError, TimeoutError):
                async with asyncio.timeout(_HISTORY_SECONDS):
                    return (await self._history_of(resources.namespace)(GetRunRow(run=name(delivery.id)))).name, True
            return name(delivery.id), False
        period = int((now := time.time()) // _SAME_SECONDS)
        earlier, current = (name(delivery.content, b"%d" % each) for each in (period - 1, period))
        found = await resources.find("dagruns", earlier)
        if found and now - parse_time(found["metadata"]["creationTimestamp"]).timestamp() < _SAME_SECONDS:
            return earlier, True
        return current, False


def _answer(run: str | None, created: bool, message: str) -> web.Response:
    return web.json_response({"name": run, "created": created, "message": message}, status=201 if created else 200)
