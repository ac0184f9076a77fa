"""Follows the TaskTemplate resources, and has the Dags that use one applied again when it changes."""

from collections import defaultdict
from collections.abc import Mapping

from dagwright.core.task_templates import SharedTask
from dagwright.engine.background import Background
from dagwright.engine.catalog import Catalog
from dagwright.engine.checking import check_task_template
from dagwright.engine.ports import Ref
from dagwright.engine.reporting import Reporter, ready, stalled
from dagwright.engine.signals import Signals
from dagwright.engine.state import Subject
from dagwright.resources.base import Metadata
from dagwright.resources.problems import InvalidError
from dagwright.resources.settings import MIB
from dagwright.resources.status import Status
from dagwright.resources.task_template import TaskTemplate
from dagwright.templates.renderer import Renderer

# They stay in memory. Each counts for its JSON, and for its model besides.
_BYTES_OF_A_NAMESPACE, _BYTES_OF_A_MODEL = 8 * MIB, 4096


class TaskTemplates:
    def __init__(
        self, catalog: Catalog, renderer: Renderer, reporter: Reporter, signals: Signals, background: Background
    ) -> None:
        self._catalog, self._renderer, self._reporter = catalog, renderer, reporter
        self._signals, self._background = signals, background
        self._valid: dict[str, dict[str, SharedTask]] = defaultdict(dict)

    def of(self, namespace: str) -> Mapping[str, SharedTask]:
        return dict(self._valid.get(namespace, {}))

    async def apply(self, manifest: TaskTemplate) -> None:
        metadata = manifest.metadata
        template = await self._background.in_thread(SharedTask.of, manifest.spec)
        problems = await check_task_template(manifest, self._renderer)
        others = (each for name, each in self._valid[metadata.namespace].items() if name != metadata.name)
        if problems:
            conditions = stalled("InvalidSpec", str(InvalidError(problems)))
        elif sum(each.size + _BYTES_OF_A_MODEL for each in (template, *others)) > _BYTES_OF_A_NAMESPACE:
            message = "The namespace's TaskTemplates are over the limit of 8 MiB. Delete some, and create this again"
            conditions = stalled("TooManyTemplates", message)
        else:
            conditions = ready("Valid", "Dags can use it")
        self._set(metadata, template if conditions[0].status == "True" else None)
        ref = Ref("TaskTemplate", metadata.namespace, metadata.name, metadata.uid)
        subject = Subject(generation=metadata.generation, shown=manifest.status)
        self._reporter.touch(ref, subject, lambda: Status(conditions=conditions))

    def withdraw(self, metadata: Metadata) -> None:
        """Dags do not go on with the last good version of a template that is broken."""
        self._set(metadata, None)

    async def gone(self, metadata: Metadata) -> None:
        self.withdraw(metadata)

    def _set(self, metadata: Metadata, template: SharedTask | None) -> None:
        templates = self._valid[metadata.namespace]
        before = templates.pop(metadata.name, None)
        if template:
            templates[metadata.name] = template
        if (before and before.digest) != (template and template.digest):
            for dag in list(self._catalog.all.values()):
                if dag.namespace == metadata.namespace and metadata.name in dag.uses:
                    self._signals.dag_outdated.send(dag)
