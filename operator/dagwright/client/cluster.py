"""A namespace of a cluster: its resources by the user's own rights, and its history from the operator."""

import asyncio
from dataclasses import replace
from typing import Any, Self

from dagwright.client import actions, creating, looking
from dagwright.client.base import Client, View
from dagwright.client.errors import RefusedError
from dagwright.client.remote_history import RemoteHistory
from dagwright.client.resources import Resources, condition, raising_client_errors
from dagwright.client.views import DagDetail, DagRow, PoolRow, Request, Rights
from dagwright.kube.api import Api, connect
from dagwright.kube.objects import Object
from dagwright.resources.dagrun import ActionType, Seen
from dagwright.resources.values import parse_time
from dagwright.store.history.views import PoolHolder


class ClusterClient(Client):
    is_local = False

    def __init__(self, api: Api, namespace: str) -> None:
        self.namespace = namespace
        self.resources = Resources(api, namespace)
        self._history = RemoteHistory(self.resources)

    @classmethod
    async def connect(cls, context: str | None = None, namespace: str | None = None) -> Self:
        with raising_client_errors():
            api = await connect(context)
        try:
            return cls(api, namespace or api.namespace)
        except RefusedError:
            await api.close()
            raise

    def within(self, namespace: str) -> Self:
        return type(self)(self.resources.api, namespace)

    async def close(self) -> None:
        await self.resources.api.close()

    async def ask(self, answer: type[View], question: str, **arguments: Any) -> View:
        return await self._history.ask(answer, question, arguments)

    async def all_dags(self) -> list[DagRow]:
        return [_row(dag) for dag in await self.resources.all("dags")]

    async def dag_row(self, name: str) -> DagRow:
        return _row(await self.resources.dag(name))

    async def dag(self, name: str) -> DagDetail:
        found = await self.resources.dag(name)
        row = _row(found)
        try:
            return DagDetail(row, creating.spec_of(found))
        except RefusedError as error:
            row.problem = str(error)
            return DagDetail(row, None)

    async def pools(self) -> list[PoolRow]:
        found = await self.resources.all("pools")
        holders = await self.ask(list[PoolHolder], "pool_holders") if found else []
        return [
            PoolRow(
                name=pool["metadata"]["name"],
                slots=pool["spec"]["slots"],
                used=pool.get("status", {}).get("used", 0),
                queued=pool.get("status", {}).get("queued", 0),
                description=pool["spec"].get("description", ""),
                holders=[holder for holder in holders if holder.pool == pool["metadata"]["name"]],
            )
            for pool in found
        ]

    async def rights(self) -> Rights:
        asked = ("create", "dagruns"), ("patch", "dagruns"), ("approve", "dagruns"), ("patch", "dags")
        return Rights(*await asyncio.gather(*(self.resources.may(verb, plural) for verb, plural in asked)))

    async def trigger(
        self, dag: str, params: dict[str, Any], name: str | None = None, logical_date: str | None = None
    ) -> str:
        return await creating.trigger(self.resources, dag, params, name, logical_date)

    async def act(self, run: str, action: ActionType, request: Request) -> str:
        request = replace(request, seen=request.seen or await self._look(run))
        return await actions.act(self.resources, run, action, request)

    async def cancel(self, run: str, seen: Seen | None = None) -> None:
        await actions.cancel(self.resources, run, seen or await self._look(run))

    async def dag_run(self, run: str) -> Object | None:
        return await self.resources.find("dagruns", run)

    async def suspend_run(self, run: str, suspend: bool, seen: Seen | None = None) -> None:
        await actions.switch(self.resources, run, seen or await self._look(run), suspend=suspend)

    async def suspend_dag(self, dag: str, suspend: bool) -> None:
        await self.resources.set("dags", (await self.resources.dag(dag))["metadata"]["name"], suspend=suspend)

    async def _look(self, run: str) -> Seen:
        return await looking.look(self, await actions.dag_run(self.resources, run))


def _row(dag: Object) -> DagRow:
    row = DagRow.of_spec(dag["metadata"]["name"], dag["spec"])
    status, ready = dag.get("status", {}), condition(dag, "Ready")
    row.schedule = status.get("schedule", "")
    row.next_run = parse_time(status["nextRun"]).timestamp() if status.get("nextRun") else None
    row.suspended = dag["spec"].get("suspend", status.get("awaitsResume", False))
    row.problem = "" if ready.get("status") == "True" else ready.get("message", "")
    row.undelivered = condition(dag, "Undelivered").get("message", "")
    row.last_result = status.get("lastResult", "")
    return row
