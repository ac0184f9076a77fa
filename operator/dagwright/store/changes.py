"""Collecting changes, and writing them as one transaction. Writing the same changes twice does no harm."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from dagwright.core.records import Instance, OutboxEntry, Record, RunRecord, Value, ValueKind, VariableRecord
from dagwright.resources.status import SETTLED, State
from dagwright.store import tables
from dagwright.store.artifacts import holds
from dagwright.store.database import Database
from dagwright.store.sealing import SEALED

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


_FIELDS = {table: [each.name for each in table.c if each.name != "key_id"] for table in tables.TABLE_OF.values()}
_LAYOUTS = {kind: (table, attrgetter(*_FIELDS[table])) for kind, table in tables.TABLE_OF.items()}
_INSTANCE_KEY = ("run_id", "task", "map_index")
_VALUE_KEY = (*ValueGroup._fields, "key")
_DROP_INSTANCE = tables.instances.delete().where(*_matching(tables.instances, _INSTANCE_KEY))
_EMPTY_GROUP = tables.values.delete().where(*_matching(tables.values, ValueGroup._fields))
_DROP_VALUE = _EMPTY_GROUP.where(*_matching(tables.values, ["key"]))
_COUNT_RUN = tables.runs.update().where(tables.runs.c.id == sa.bindparam("run_id"))
_DROP_ENTRY = tables.outbox.delete().where(*_matching(tables.outbox, ["id"]))
_VARIABLE_KEY = ("namespace", "key")
_DROP_VARIABLE = tables.variables.delete().where(*_matching(tables.variables, _VARIABLE_KEY))
_WITH_HISTORY = sa.select(tables.runs.c.id).where(tables.runs.c.version.is_not(None))
# A row takes ten times as much memory on its way through SQLAlchemy.
_ROWS_AT_ONCE = 1000


class Write(NamedTuple):
    """One statement with its rows, which are copies that no later change affects."""

    statement: sa.Executable | sa.Table
    """A table stands for an upsert into it."""
    columns: Sequence[str]
    rows: Sequence[tuple[Any, ...]]

    def run_of(self, row: tuple[Any, ...]) -> int | None:
        name = "id" if self.statement is tables.runs else "run_id"
        return row[list(self.columns).index(name)] if name in self.columns else None


class HistoryPrunedError(Exception):
    """A run's history was pruned after the run was read, so the changes to it were left out."""


class Rejection(NamedTuple):
    """A row that the database will never take."""

    run_id: int | None
    error: Exception


@dataclass(slots=True)
class Changes:
    saved: dict[Record, None] = field(default_factory=dict)
    counted: dict[RunRecord, None] = field(default_factory=dict)
    """Runs of which only the counts and the revision have changed."""
    prunable: set[int] = field(default_factory=set)
    """Runs whose changes are written only if their history is still there."""
    dropped: list[Instance] = field(default_factory=list)
    delivered: list[OutboxEntry] = field(default_factory=list)
    emptied: set[ValueGroup] = field(default_factory=set)
    values: dict[ValueGroup, dict[str, Value | None]] = field(default_factory=dict)
    variables: dict[tuple[str, str], VariableRecord | None] = field(default_factory=dict)
    """By namespace and key. None deletes one."""

    def __bool__(self) -> bool:
        of_runs = self.saved or self.counted or self.dropped or self.emptied or self.values
        return bool(of_runs or self.delivered or self.variables)

    def empty(self, group: ValueGroup) -> None:
        self.values.pop(group, None)
        self.emptied.add(group)

    def put(self, group: ValueGroup, key: str, value: Value | None) -> None:
        self.values.setdefault(group, {})[key] = value

    def freeze(self) -> list[Write]:
        """Copies the records as they are now, for `commit`."""
        upserts: dict[sa.Table, list[tuple[Any, ...]]] = defaultdict(list)
        for record in chain(self.saved, filter(None, self.variables.values())):
            table, fields_of = _LAYOUTS[type(record)]
            upserts[table].append(fields_of(record))
        counted = [(run.id, run.counts, run.revision) for run in self.counted if run not in self.saved]
        values = [(*group, key, value) for group, values in self.values.items() for key, value in values.items()]
        dropped_values = [row[:-1] for row in values if row[-1] is None]
        writes = [
            Write(_WITH_HISTORY, ("run_id",), [(run_id,) for run_id in self.prunable]),
            Write(_DROP_INSTANCE, _INSTANCE_KEY, [(old.run_id, *old.key) for old in self.dropped]),
            Write(_EMPTY_GROUP, ValueGroup._fields, list(self.emptied)),
            Write(holds.OF_EMPTIED_GROUP, ValueGroup._fields, list(self.emptied)),
            Write(_COUNT_RUN, ("run_id", "counts", "revision"), counted),
            # A run comes before its values, which count against the quota of its namespace.
            *(Write(table, _FIELDS[table], rows) for table, rows in upserts.items()),
            Write(_DROP_VALUE, _VALUE_KEY, dropped_values),
            Write(holds.OF_DROPPED_VALUE, _VALUE_KEY, dropped_values),
            Write(tables.values, (*_VALUE_KEY, "value"), [row for row in values if row[-1] is not None]),
            Write(_DROP_ENTRY, ("id",), [(entry.id,) for entry in self.delivered]),
            Write(_DROP_VARIABLE, _VARIABLE_KEY, [key for key, record in self.variables.items() if record is None]),
        ]
        return [write for write in writes if write.rows]


def cancel_unread_instances(run_id: int, reason: str) -> Write:
    """For a run that has to end although its instances cannot be loaded."""
    table = tables.instances
    unsettled = table.c.run_id == sa.bindparam("run"), table.c.state.not_in(SETTLED)
    statement = table.update().where(*unsettled).values(state=State.CANCELLED, in_try=False, due_at=None)
    return Write(statement, ("run", "reason"), [(run_id, reason)])


def commit(database: Database, writes: Sequence[Write]) -> list[Rejection]:
    """Writes in one transaction. A row that can never be stored is left out, or it would hold up all the others."""
    try:
        with database.write() as connection:
            pruned = _pruned_runs(connection, writes)
            for write in _in_chunks(writes, pruned):
                _execute(database, connection, write)
        refused = []
    except Exception as error:
        if not _is_fault_of_a_row(error):
            raise
        with database.write() as connection:
            pruned = _pruned_runs(connection, writes)
            chunks = _in_chunks(writes, pruned)
            refused = [found for write in chunks for found in _execute_apart(database, connection, write)]
    return refused + [Rejection(run_id, HistoryPrunedError(f"Run {run_id} has been pruned")) for run_id in pruned]


def _pruned_runs(connection: sa.Connection, writes: Sequence[Write]) -> set[int]:
    """Pruning and a commit exclude each other, so the answer holds until this transaction ends."""
    asked = {row[0] for write in writes if write.statement is _WITH_HISTORY for row in write.rows}
    return asked and asked.difference(connection.scalars(_WITH_HISTORY.where(tables.runs.c.id.in_(asked))))


def _in_chunks(writes: Sequence[Write], without_runs: set[int]) -> Iterator[Write]:
    for write in writes:
        if write.statement is not _WITH_HISTORY:
            rows = [row for row in write.rows if write.run_of(row) not in without_runs] if without_runs else write.rows
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                yield Write(write.statement, write.columns, rows[start : start + _ROWS_AT_ONCE])


def _execute(database: Database, connection: sa.Connection, write: Write) -> None:
    statement, rows = write.statement, [dict(zip(write.columns, row, strict=True)) for row in write.rows]
    # Only in the transaction is it known which key is in use.
    if statement is tables.values:
        holds.hold_named_artifacts(connection, rows)
        rows = [_encrypted(database, row) for row in rows]
    elif isinstance(statement, sa.Table) and (sealed := SEALED.get(statement)):
        rows = [sealed.seal(database.cipher, row) for row in rows]
    connection.execute(
        upsert(statement, connection.dialect.name) if isinstance(statement, sa.Table) else statement, rows
    )


def _execute_apart(database: Database, connection: sa.Connection, write: Write) -> Iterator[Rejection]:
    """Halves the rows until it has found those at fault."""
    try:
        with connection.begin_nested():
            _execute(database, connection, write)
    except Exception as error:
        if not _is_fault_of_a_row(error):
            raise
        if half := len(write.rows) // 2:
            for rows in (write.rows[:half], write.rows[half:]):
                yield from _execute_apart(database, connection, write._replace(rows=rows))
        else:
            yield Rejection(write.run_of(write.rows[0]), error)


def _is_fault_of_a_row(error: Exception) -> bool:
    if isinstance(error, sa.exc.DBAPIError):
        return isinstance(error, sa.exc.DataError | sa.exc.IntegrityError)
    return isinstance(error, sa.exc.StatementError | OverflowError | UnicodeError)


def _encrypted(database: Database, row: Row) -> Row:
    value, group = row.pop("value"), ValueGroup(*(row[name] for name in ValueGroup._fields))
    data = value.text.encode()
    sealed = database.cipher.seal(data, group.place(row["key"]))
    return row | {"size": len(data), "sensitive": value.sensitive, "at": value.at, "sealed": sealed}


@cache
def upsert(table: sa.Table, dialect: str) -> sa.Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)  # The other is slow to import.
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    statement: sa.Executable = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    return statement
