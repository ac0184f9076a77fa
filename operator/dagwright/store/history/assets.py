"""Queries about assets: which Dags update them and wait for them, and their updates."""

from collections import defaultdict

import sqlalchemy as sa

from dagwright.api.assets import (
    MOST_DAGS,
    AssetEventPage,
    AssetEventRow,
    AssetPage,
    AssetRow,
    ListAssetEvents,
    ListAssets,
)
from dagwright.api.runs import ref_of
from dagwright.store.history.outlines import Outline, outlines_by_dag
from dagwright.store.history.reading import Reader
from dagwright.store.queries import of_asset
from dagwright.store.sealing import SEALED
from dagwright.store.tables import asset_events, runs

_E = asset_events.c


def assets(reader: Reader, query: ListAssets) -> AssetPage:
    outlines = outlines_by_dag(reader.connection, reader.namespace, query.deleted)
    names = {uri: name for outline in outlines.values() for name, uri in outline.outlets if uri != name}
    producers, consumers = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for dag, outline in sorted(outlines.items()):
        for name in dict.fromkeys(names.get(name, name) for name, _ in outline.outlets):
            producers[name].append(dag)
        for name in dict.fromkeys(names.get(name, name) for name in outline.inlets):
            consumers[name].append(dag)
    uris = {name: uri for uri, name in names.items()}
    found = sorted(producers.keys() | consumers.keys())
    if query.near is not None:
        near = names.get(query.near, query.near)
        dags = {*producers[near], *consumers[near]}
        found = [name for name in found if not dags.isdisjoint(producers[name] + consumers[name])]
        found.sort(key=lambda name: name != near)
    if query.dag is not None:
        found = [name for name in found if query.dag in producers[name] + consumers[name]]
    found = [name for name in found if query.search.lower() in f"{name}\n{uris.get(name, '')}".lower()]
    rows = [
        AssetRow(
            name=name,
            uri=uris.get(name, ""),
            producers=producers[name][:MOST_DAGS],
            consumers=consumers[name][:MOST_DAGS],
            total_producers=len(producers[name]),
            total_consumers=len(consumers[name]),
            updated_at=reader.connection.scalar(
                sa.select(_E.at).where(of_asset(reader.namespace, name)).order_by(_E.id.desc()).limit(1)
            ),
        )
        for name in found[query.offset : query.offset + query.limit]
    ]
    return AssetPage(rows, len(found))


def events(reader: Reader, query: ListAssetEvents) -> AssetEventPage:
    older = [] if query.before is None else [_E.id < query.before]
    newest = asset_events.select().where(of_asset(reader.namespace, query.asset), *older).order_by(_E.id.desc())
    found = reader.connection.execute(newest.limit(query.limit + 1)).all()
    dags = _by_id(outlines_by_dag(reader.connection, reader.namespace)) if found else {}
    rows = [
        AssetEventRow(
            at=event.at,
            dag=dags.get(event.dag_id, event.dag_id),
            run_id=event.run,
            run=_run_of(reader, dags.get(event.dag_id, event.dag_id), event.run, event.id) if event.run else None,
            task=event.task,
            map_index=event.map_index,
            requested_by=event.requested_by,
            extra=SEALED[asset_events].open(reader.database.cipher, event._mapping, "extra") or {},
        )
        for event in found[: query.limit]
    ]
    return AssetEventPage(rows, found[query.limit - 1].id if len(found) > query.limit else None)


def _by_id(outlines: dict[str, Outline]) -> dict[str, str]:
    return {outline.dag_id: name for name, outline in outlines.items() if outline.dag_id}


def _run_of(reader: Reader, dag: str, run_id: str, event_id: int) -> str | None:
    """An event has the id that the run's tasks saw. Runs and events draw their numbers from one sequence."""
    earlier = sa.select(*runs.c["name", "id", "removed"]).where(reader.here, runs.c.dag == dag, runs.c.id < event_id)
    for column in (runs.c.given_id, runs.c.name):
        # With `+ 0`, no planner prefers the index of all the Dag's runs for their order.
        if found := reader.connection.execute(earlier.where(column == run_id).order_by((runs.c.id + 0).desc())).first():
            return ref_of(*found)
    return None
