"""Queries about XComs. A sensitive value is never decrypted here."""

from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from dagwright.api.errors import MissingError, RefusedError
from dagwright.api.runs import ref_of
from dagwright.api.xcoms import Cursor, GetXCom, GetXComUsage, ListXComs, XComPage, XComRow, XComUsage, XComUser
from dagwright.core.records import UNMAPPED, ValueKind
from dagwright.store.history.reading import Reader, Row
from dagwright.store.history.tasks import plan_with
from dagwright.store.queries import looked_up
from dagwright.store.tables import runs, values
from dagwright.store.values import open_value

# Adding up costs time for each run, so it stops here.
RUNS_ADDED_UP = 10_000
_PREVIEW = 1000
_PAGE_BYTES = 4 * 2**20
_PLACE = values.c["task", "map_index", "key"]
_CURSOR = TypeAdapter(Cursor)
_IS_XCOM = sa.and_(values.c.run_id == runs.c.id, values.c.kind == ValueKind.XCOM)


def xcoms(reader: Reader, query: ListXComs) -> XComPage:
    names, limit = {"task": query.task, "key": query.key}, query.limit
    where = _of_runs(reader, query.dag, query.run)
    where += [
        values.c[name].icontains(text, autoescape=True) if query.partial else values.c[name] == text
        for name, text in names.items()
        if text is not None
    ]
    where += [] if query.map_index is None else [values.c.map_index == query.map_index]
    if query.after:
        try:
            run_id, *place = _CURSOR.validate_json(query.after)
        except ValidationError:
            raise RefusedError("after: must be the `next` of the page before") from None
        where += [runs.c.id <= run_id, (runs.c.id < run_id) | (sa.tuple_(*_PLACE) > tuple(place))]
    # Places first, so that sorting moves no values about.
    places = sa.select(
        values.c.run_id, *_PLACE, *values.c["kind", "size", "sensitive", "at"], *runs.c["dag", "name", "removed"]
    )
    places = places.join_from(runs, values, _IS_XCOM).where(*where).order_by(runs.c.id.desc(), *_PLACE)
    found = reader.connection.execute(places.limit(limit + 1)).all()
    page: list[Row] = []
    size = 0
    for row in found[:limit]:
        page.append(row)
        if (size := size + row.size) > _PAGE_BYTES:
            break
    following = _CURSOR.dump_json(tuple(page[-1][:4])).decode() if len(found) > len(page) else None
    return XComPage(_opened(reader, places.limit(len(page)).subquery(), query.whole) if page else [], following)


def xcom(reader: Reader, query: GetXCom) -> XComRow:
    found = xcoms(reader, ListXComs(**dict(query), whole=True)).xcoms
    if found:
        return found[0]
    is_mapped = query.task in plan_with(reader, reader.find(query.run), query.task).expansions
    if is_mapped and query.map_index == UNMAPPED:
        raise MissingError(f"Task {query.task} is mapped, so each instance has its own XComs. Give a map index")
    raise MissingError(f'Task {query.task} of run {query.run} has no XCom "{query.key}"')


def xcom_usage(reader: Reader, query: GetXComUsage) -> XComUsage:
    where = _of_runs(reader, query.dag, query.run)
    too_old = sa.select(runs.c.id).where(*where).order_by(runs.c.id.desc()).offset(RUNS_ADDED_UP).limit(1)
    boundary = reader.connection.scalar(too_old)
    if boundary is not None:
        where += [runs.c.id > boundary, values.c.run_id > boundary]
    size = sa.cast(sa.func.sum(values.c.size), sa.BigInteger)
    totals = sa.select(runs.c.dag, values.c.task, sa.func.count(), size, sa.func.max(values.c.size))
    totals = totals.join_from(runs, values, _IS_XCOM).where(*where).group_by(runs.c.dag, values.c.task)
    largest = totals.order_by(size.desc(), runs.c.dag, values.c.task).limit(query.limit)
    users = [XComUser(*row) for row in reader.connection.execute(largest).all()]
    return XComUsage(users, None if boundary is None else RUNS_ADDED_UP)


def _of_runs(reader: Reader, dag: str | None, run: str | None) -> list[Any]:
    where = [reader.here] if dag is None else [reader.here, runs.c.dag == dag]
    return where if run is None else [*where, runs.c.id == reader.find(run).id]


def _opened(reader: Reader, places: sa.Subquery, whole: bool) -> list[XComRow]:
    query = sa.select(places, looked_up(values.c.sealed, places).label("sealed"))
    found = []
    for row in reader.connection.execute(
        query.order_by(places.c.run_id.desc(), *places.c["task", "map_index", "key"])
    ).all():
        text = None if row.sensitive else open_value(reader.database, row).text
        cut = not whole and len(text or "") > _PREVIEW
        shown = text[:_PREVIEW] if text and cut else text
        run = ref_of(row.name, row.run_id, row.removed)
        found.append(XComRow(row.dag, run, row.task, row.map_index, row.key, shown, cut, row.size, row.at))
    return found
