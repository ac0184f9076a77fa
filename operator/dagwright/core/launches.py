"""All that a launcher needs to start an attempt."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from dagwright.core.context import Facts, as_text, variable_name
from dagwright.core.failures import TaskError
from dagwright.core.names import digest, kube_name, object_name
from dagwright.core.records import UNMAPPED, RunRecord
from dagwright.core.sharing import cached_if_shared
from dagwright.resources.dag import Workspace
from dagwright.resources.task import Task
from dagwright.runtime.masking import COPY_PREFIX
from dagwright.sdk.connections import prefix_of
from dagwright.sdk.context_names import local_time

# The run id of a pod that belongs to no run. It has no owner, no token and no stored log.
NO_RUN = 0
# The operator enforces timeouts. That of the kubelet, or of a worker, comes this much later, in case no operator runs.
BACKSTOP_SECONDS = 60
# What Python needs to hold one variable, besides its text.
_VARIABLE_BYTES = 150


@dataclass(frozen=True, slots=True)
class Handle:
    """Names a pod or process. `uid` is set if it is known to have existed."""

    namespace: str
    name: str
    run_id: int
    uid: str | None = None
    attempt: str | None = None
    """The attempt that it hosts, whose log it writes. None where its log is no one attempt's, or that is not known."""
    is_worker: bool = False


class Sharing(Enum):
    """Whose tries a worker runs."""

    NONE = auto()
    """One try of one task."""
    RUN = auto()
    DAG = auto()


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    run: RunRecord
    task: Task
    """With its templates rendered."""
    env: dict[str, Any]
    """Each value is text, or a reference such as `{"secretKeyRef": ...}`."""
    files: dict[str, str]
    worker: Sharing | None = None
    """Set for a worker. Its task then only describes the pod, and its run is the one that has first needed it."""
    resumed: bool = False
    """An earlier operator may have started it."""
    workspace: Workspace | None = None
    """The Dag's."""

    @property
    def has_run(self) -> bool:
        return self.run.id != NO_RUN

    @property
    def handle(self) -> Handle:
        if self.worker:
            return Handle(self.run.namespace, self.name, NO_RUN, is_worker=True)
        return Handle(self.run.namespace, self.name, self.run.id, attempt=self.name)

    @property
    def is_owned(self) -> bool:
        """Whether the pod goes with its run's DagRun."""
        return self.has_run and self.worker is not Sharing.DAG

    def is_expanded(self, name: str) -> bool:
        """Whether `$(NAME)` is replaced in this variable. The DAG_* ones hold params as they were given."""
        return self.task.expand_variables and name in self.task.env and self.env.get(name) == self.task.env[name]

    @property
    def connections(self) -> dict[str, str]:
        """The prefix of each connection's environment variables, and its Secret."""
        return _by_prefix(self.task.optional_connections) | self.required_connections

    @property
    def required_connections(self) -> dict[str, str]:
        """Those of `connections` without which the task does not start."""
        return _by_prefix([*self.task.connections, *self.task.settings.connections()])


def _by_prefix(connections: list[str]) -> dict[str, str]:
    return {prefix_of(name): object_name(name) for name in connections}


def with_copies_to_mask(task: Task, env_from: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """These `envFrom` entries, and each Secret again under a prefix, by which the task knows what to mask."""
    secrets = [entry for entry in env_from if entry.get("secretRef") and task.kind.masks_secrets]
    return [*env_from, *(entry | {"prefix": f"{COPY_PREFIX}{index}_"} for index, entry in enumerate(secrets))]


def attempt_name(run: RunRecord, task: str, map_index: int, number: int) -> str:
    """The same for the same attempt, so that creating its pod twice fails."""
    index = "" if map_index == UNMAPPED else f"-{map_index}"
    readable = f"{kube_name(run.name, 253)[:26].rstrip('-')}-{kube_name(task, 253)[: 25 - len(index)].rstrip('-')}"
    return f"{readable}{index}-{digest(run.uid, task, map_index, number)}"


def launch_environment(task: Task, facts: Facts, largest: int) -> dict[str, Any]:
    """The task's `env` and the DAG_* variables. Raises TaskError for a value that the kernel would refuse."""
    own = _identity_variables(facts) | _param_variables(facts.params)
    if len(states := _shared_text(facts.upstream_states)) <= largest:
        own["DAG_UPSTREAM_STATES"] = states
    own |= {name: text for name, text in _ending_variables(facts).items() if not _complaint(text, largest)}
    if task.kind.uses_runtime:  # Its context has the params, however large.
        own = {name: text for name, text in own.items() if len(text) <= largest and not _complaint(text, largest)}
    env = own_environment(task) | own
    if task.script is not None:  # The runtime learns these names from its claim.
        secrets = (value for value in task.env.values() if isinstance(value, dict) and "secretKeyRef" in value)
        env |= {f"{COPY_PREFIX}ENV_{index}": value for index, value in enumerate(secrets)}
    check_sizes(env, largest)
    words = {f"Argument {index}": text for index, text in enumerate([*(task.command or []), *(task.args or [])])}
    for what, text in {**words, "The script": task.script or ""}.items():
        if complaint := _complaint(text, largest):
            raise TaskError(complaint[0], f"{what} {complaint[1]}")
    return env


def own_environment(task: Task) -> dict[str, Any]:
    return {name: value if isinstance(value, dict) else as_text(value) for name, value in task.env.items()}


def check_sizes(env: dict[str, Any], largest: int) -> None:
    for name, value in env.items():
        if isinstance(value, str) and (complaint := _complaint(value, largest)):
            raise TaskError(complaint[0], f"The environment variable {name} {complaint[1]}")


def _identity_variables(facts: Facts) -> dict[str, str]:
    logical_date = local_time(facts, facts.logical_date)
    return {
        "DAG_ID": facts.dag_id,
        "DAG_NAMESPACE": facts.namespace,
        "DAG_RUN_ID": facts.run_id,
        "DAG_RUN_TYPE": facts.run_type,
        "DAG_TASK_ID": facts.task_id,
        "DAG_MAP_INDEX": str(facts.map_index),
        "DAG_TRY_NUMBER": str(facts.try_number),
        "DAG_LOGICAL_DATE": logical_date.isoformat(),
        "DAG_DS": logical_date.date().isoformat(),
        "DAG_INTERVAL_START": local_time(facts, facts.interval_start).isoformat(),
        "DAG_INTERVAL_END": local_time(facts, facts.interval_end).isoformat(),
        "DAG_IDEMPOTENCY_KEY": facts.idempotency_key,
    }


def _ending_variables(facts: Facts) -> dict[str, str]:
    if facts.outcome is None:
        return {}
    return {
        "DAG_RUN_OUTCOME": facts.outcome,
        "DAG_RUN_REASON": facts.reason or "",
        "DAG_RUN_MESSAGE": facts.message or "",
        "DAG_RUN_FAILURES": as_text(facts.failures),
    }


def _size(variables: dict[str, str]) -> int:
    return sum(len(name) + len(text) + _VARIABLE_BYTES for name, text in variables.items())


@cached_if_shared(_size)
def _param_variables(params: dict[str, Any]) -> dict[str, str]:
    each = {f"DAG_PARAM_{variable_name(name)}": as_text(value) for name, value in params.items()}
    return {"DAG_PARAMS": as_text(params)} | each


_shared_text = cached_if_shared(str.__len__)(as_text)


def _complaint(text: str, largest: int) -> tuple[str, str] | None:
    if "\0" in text:
        return "InvalidValue", "has a NUL character, which no process can be given. Pass it as JSON"
    if (size := len(text.encode(errors="replace"))) > largest:
        advice = "Read large values in a python task, or from the task API"
        return "ValueTooLarge", f"is {size:,} bytes, and the limit is {largest:,}. {advice}"
    return None
