"""A namespace of a cluster: its resources from Kubernetes, and its history from the operator."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Self, cast

from dagwright.api.access import GetRights, ListNamespaces, Namespaces
from dagwright.api.actions import Act, ChangeRun, DropCache, GetDagRun, Rerun, Trigger
from dagwright.api.asset_updates import UpdateAsset
from dagwright.api.backfills import ChangeBackfill, CreateBackfill, GetBackfill, ListBackfills, PreviewBackfill
from dagwright.api.dags import ChangeDag, GetDag, ListDags
from dagwright.api.errors import RefusedError
from dagwright.api.notifications import GetNotifier, SendTestMessage
from dagwright.api.operation import Answer, HistoryQuery, Operation
from dagwright.api.pools import ListPools
from dagwright.api.summary import GetRun
from dagwright.client import actions, backfills, creating, dags, exact_runs, notifications, reruns
from dagwright.client.base import Client, Connection, History
from dagwright.client.creating import ParamCheck
from dagwright.client.remote_history import RemoteHistory
from dagwright.client.resources import Resources, raising_client_errors
from dagwright.client.summary import page_of_run
from dagwright.kube.api import Api, connect


class ResourceClient(Client):
    """Carries out the operations of a namespace with whatever rights `resources` and `history` have."""

    def __init__(self, resources: Resources, history: History, check: ParamCheck) -> None:
        self.namespace, self._history = resources.namespace, history
        self._handlers: dict[type[Operation[Any]], Callable[[Any], Awaitable[object]]] = {
            GetRights: lambda _: resources.rights(),
            ListNamespaces: lambda _: self.namespaces(),
            ListDags: partial(dags.list_dags, resources, history),
            GetDag: partial(dags.get_dag, resources),
            ChangeDag: partial(dags.change_dag, resources),
            ListPools: partial(dags.list_pools, resources, history),
            GetRun: partial(page_of_run, self),
            GetDagRun: partial(exact_runs.get_dag_run, resources, history),
            Trigger: partial(creating.trigger, resources, check),
            Rerun: partial(reruns.rerun, resources, history, check),
            DropCache: partial(reruns.drop_cache, resources, history),
            Act: partial(actions.act, resources, history),
            ChangeRun: partial(actions.change_run, resources, history),
            ListBackfills: partial(backfills.list_backfills, resources),
            GetBackfill: partial(backfills.get_backfill, resources),
            CreateBackfill: partial(backfills.create_backfill, resources, check),
            PreviewBackfill: partial(backfills.preview_backfill, resources, history, check),
            ChangeBackfill: partial(backfills.change_backfill, resources),
            UpdateAsset: partial(creating.update_asset, resources),
            GetNotifier: lambda query: resources.get("notifiers", query.notifier),
            SendTestMessage: partial(notifications.send_test_message, resources),
        }

    async def call(self, operation: Operation[Answer]) -> Answer:
        if isinstance(operation, HistoryQuery):
            return cast(Answer, await self._history(operation))
        return cast(Answer, await self._handlers[type(operation)](operation))

    async def namespaces(self) -> Namespaces:
        return Namespaces([self.namespace])


class ClusterClient(ResourceClient, Connection):
    """Acts with the user's own credentials."""

    def __init__(self, api: Api, namespace: str) -> None:
        self.resources = Resources(api, namespace)
        super().__init__(self.resources, RemoteHistory(self.resources).ask, creating.check_here)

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
