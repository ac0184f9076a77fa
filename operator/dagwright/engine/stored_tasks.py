"""Reading a run's instances and items from the database."""

import json

from dagwright.core.mapping import Items
from dagwright.core.plan import Expansion, Plan
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, RunRecord, ValueKind
from dagwright.engine.background import Background
from dagwright.engine.journal import Journal
from dagwright.store import queries, values
from dagwright.store.changes import ValueGroup


async def read_tasks(
    journal: Journal, record: RunRecord, plan: Plan, background: Background
) -> tuple[Progress, dict[Expansion, Items]]:
    instances, items = await journal.call(queries.instances_of, record.id), {}
    progress = await background.compute(len(instances) + plan.edge_count, Progress, plan, instances)
    for expansion in set(plan.expansions.values()):
        group = ValueGroup(record.id, ValueKind.EXPANSION, expansion.name, UNMAPPED)
        has_items = UNMAPPED not in progress.instances(expansion.members[0])  # The lists are stored first.
        if has_items and (lists := await journal.call(values.read_value, group, "")):
            expand, expand_items = json.loads(lists.text)
            items[expansion] = Items(expand, expand_items, len(lists.text))
    return progress, items
