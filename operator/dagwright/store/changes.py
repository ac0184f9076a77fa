"""Collecting changes, and writing them as one transaction. Writing the same changes twice does no harm."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from dagwright.core.records import Instance, Record, RunRecord, Value, ValueKind
from dagwright.store import tables
from dagwright.store.database import Database

Row = dict[str, Any]


class ValueGroup(NamedTuple):
    """The values of one kind that one instance has."""

    run_id: int
    kind: ValueKind
    task: str
    map_index: int

    def place(self, key: str) -> str:
        return f"{self.run_id}/{self.kind}/{self.task}/{self.map_index}/{key}"


def _matching(table: sa.Table, names: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    return [table.c[name] == sa.bindparam(name) for name in names]


_LAYOUTS = {kind: (table, table.c.keys(), attrgetter(*table.c.keys())) for kind, table in tables.TABLE_OF.items()}
_INSTANCE_KEY = ("run_id", "task", "map_index")
_DROP_INSTANCE = tables.instances.delete().where(*_matching(tables.instances, _INSTANCE_KEY))
_EMPTY_GROUP = tables.values.delete().where(*_matching(tables.values, ValueGroup._fields))
_DROP_VALUE = _EMPTY_GROUP.where(*_matching(tables.values, ["key"]))
_COUNT_RUN = tables.runs.update().where(tables.runs.c.id == sa.bindparam("run"))


@dataclass(slots=True)
class Changes:
    saved: dict[Record, None] = field(default_factory=dict)
    counted: dict[RunRecord, None] = field(default_factory=dict)
    """Runs of which only the counts and the revision have changed."""
    dropped: list[Instance] = field(default_factory=list)
    emptied: set[ValueGroup] = field(default_factory=set)
    values: dict[ValueGroup, dict[str, Value | None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.saved or self.counted or self.dropped or self.emptied or self.values)

    def drop(self, instance: Instance) -> None:
        self.saved.pop(instance, None)
        self.dropped.append(instance)

    def empty(self, group: ValueGroup) -> None:
        self.values.pop(group, None)
        self.emptied.add(group)

    def put(self, group: ValueGroup, key: str, value: Value | None) -> None:
        self.values.setdefault(group, {})[key] = value

    def freeze(self, database: Database) -> Callable[[], None]:
        """Copies the records as they are now. The result writes them, and may run on another thread."""
        upserts: dict[sa.Table, list[Row]] = defaultdict(list)
        for record in self.saved:
            table, names, fields_of = _LAYOUTS[type(record)]
            upserts[table].append(dict(zip(names, fields_of(record), strict=True)))
        counted = [run for run in self.counted if run not in self.saved]
        steps: list[tuple[sa.Executable, list[Row]]] = [
            (_DROP_INSTANCE, [{name: getattr(old, name) for name in _INSTANCE_KEY} for old in self.dropped]),
            (_EMPTY_GROUP, [group._asdict() for group in self.emptied]),
            (_COUNT_RUN, [{"run": run.id, "counts": run.counts, "revision": run.revision} for run in counted]),
        ]
        drops: list[Row] = []
        plain: list[tuple[Row, bytes, str]] = []
        for group, values in self.values.items():
            for key, value in values.items():
                row = {**group._asdict(), "key": key}
                if value is None:
                    drops.append(row)
                else:
                    data = value.text.encode()
                    row |= {"size": len(data), "sensitive": value.sensitive, "at": value.at}
                    plain.append((row, data, group.place(key)))
                    upserts[tables.values].append(row)
        steps.append((_DROP_VALUE, drops))
        steps += [(upsert(table, database.engine.dialect.name), rows) for table, rows in upserts.items()]

        def write() -> None:
            with database.write() as connection:
                for row, data, place in plain:  # Only here is it known which key is in use.
                    row["sealed"] = database.cipher.seal(data, place)
                for statement, rows in steps:
                    if rows:
                        connection.execute(statement, rows)

        return write


@cache
def upsert(table: sa.Table, dialect: str) -> sa.Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)  # The other is slow to import.
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    statement: sa.Executable = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    return statement
