"""Which run a pull means that names a Dag or a run, and whether the asking task may read it."""

from dataclasses import replace

from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from dagwright.core.records import RunRecord
from dagwright.core.summaries import DagSummary
from dagwright.engine.catalog import Catalog
from dagwright.engine.reading import SharedReads
from dagwright.engine.state import Run
from dagwright.store import other_runs, queries

_NO_RUN = 0


def shares_with(owner: DagSummary, reader: str, its_id: str | None) -> bool:
    return not {"*", reader, its_id}.isdisjoint(owner.xcom_readers)


class SharedXComs:
    def __init__(self, catalog: Catalog, reads: SharedReads) -> None:
        self._catalog, self._reads = catalog, reads

    async def run_of(self, pull: Pull, reader: Run) -> RunRecord | None:
        """The run with the pull's `run_id`, or else with the reader's id or logical date. Raises TaskError.

        If there is none, `include_prior_dates` gets one that has no XComs, from whose date it can look back.
        """
        own = reader.record
        if (dag := self._allowed(pull.dag_id, reader) if pull.dag_id else own.dag) is None:
            return None
        found = await self._reads.call(other_runs.run_with_id, own.namespace, dag, pull.run_id or own.run_id)
        if found or pull.run_id:
            return found
        found = await self._reads.call(queries.run_for_date, own.namespace, dag, own.logical_date)
        return found or (replace(own, id=_NO_RUN, dag=dag) if pull.include_prior_dates else None)

    def _allowed(self, name: str, reader: Run) -> str | None:
        """The name of the Dag's resource. None if there is no such Dag, which as in Airflow has no XComs."""
        if (dag := self._catalog.find(reader.namespace, name)) is None:
            return None
        own = reader.plan.spec.dag_id or reader.record.dag
        if dag.summary is None:
            raise TaskError("OtherDag", f"The Dag {name} is invalid, so it cannot say who may read its XComs")
        if dag is not reader.dag and not shares_with(dag.summary, reader.record.dag, own):
            raise TaskError(
                "OtherDag",
                f"The Dag {name} does not let {own} read its XComs. "
                f'Give it xcomReaders: [{own}], or in Python DAG(xcom_readers=["{own}"])',
            )
        return dag.record.name
