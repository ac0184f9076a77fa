"""An operator's settings. The chart writes them to the file that `dagwright operator --config` reads."""

from typing import Annotated

from pydantic import AfterValidator, Field

from dagwright.resources.base import Model
from dagwright.resources.values import Duration, Flag, JsonObject, Positive, parse_duration

KIB = 1024
MIB = 1024 * KIB

Bytes = Annotated[int, Field(ge=1)]
_BaseUrl = Annotated[
    str, Field(pattern=r"^(https?://[^\s/?#][^\s?#]*)?$", max_length=500), AfterValidator(lambda url: url.rstrip("/"))
]


class Limits(Model):
    tasks_per_dag: Positive = 5000
    """Tasks in a Dag."""
    mapped_instances: Positive = 50_000
    """Instances of a mapped task."""
    active_instances: Positive = 100_000
    """Instances of a namespace's unfinished runs, in any state. From there on, a large mapped task waits."""
    dags_per_namespace: Positive = 5000
    """Dags in a namespace."""
    pending_runs: Positive = 10_000
    """Runs of a namespace that wait to start. Each 4 KiB of a run's params counts as one more."""
    backfill_runs: Positive = 100_000
    """Intervals of one Backfill."""
    asset_updates: Positive = 10_000
    """AssetUpdates of a namespace in a day. More are refused."""
    value_bytes: Positive = MIB
    """One XCom or state value, as JSON."""
    keys_per_task: Positive = 1000
    """XCom keys, and state keys, of one instance."""
    namespace_values_bytes: Bytes | None = None
    """The quota of each namespace for its stored XComs, task state, rendered fields and lists of mapped tasks."""
    all_values_bytes: Bytes | None = None
    """The stored values of all namespaces together."""
    namespace_artifact_bytes: Bytes | None = None
    """The quota of each namespace for its artifacts."""
    all_artifact_bytes: Bytes | None = None
    """The artifacts of all namespaces together."""
    env_bytes: Positive = 120 * KIB
    """One environment value, argument or script."""
    trigger_depth: Positive = 20
    """Runs that trigger runs that trigger runs, and rounds of a cycle of assets."""
    cycle_runs: Positive = 500
    """Runs that one run leads to, by triggers and assets, in Dags that came earlier in the same chain."""
    requests_per_second: Positive = 3000
    """Task API requests of one try, each second."""
    pods: Positive = 500
    """Task pods at once. More wait."""
    resource_tasks: Positive = 2000
    """`resource` tasks of a namespace at once. All namespaces together may run twice as many. More wait."""
    log_bytes: Positive = 8 * MIB
    """The stored log of one try. Its start and end are kept."""
    all_logs_bytes: int = 2560 * MIB
    """All stored logs, compressed. The oldest go first."""
    history: Duration = parse_duration("30d")
    """How long finished runs are kept, where a Dag does not say."""
    lost_node: Duration = parse_duration("2m")
    """How long past its grace period a pod may fail to stop before its try counts as lost."""


class PodPolicy(Model):
    image: str = "dagwright"
    """The image of tasks that name none."""
    sender_image: str = ""
    """The image of the pods that send notifications. It needs the operator's version of Dagwright."""
    template: JsonObject = {}
    """A pod template under every task's own."""
    restricted: Flag = False
    """Give every task the security context of the `restricted` Pod Security level, as the default image has."""
    allow_host_access: Flag = False
    """Allow privileged containers, added capabilities, and the host's namespaces, ports and paths."""
    service_accounts: list[str] | None = None
    """The ServiceAccounts that tasks may name. By default, any."""


class ObjectStore(Model):
    url: Annotated[str, Field(pattern=r"^((s3|gs|az|abfs)://\S+)?$")] = ""
    """A bucket and a prefix, as `s3://BUCKET/PREFIX`, `gs://...` or `az://...`. By default, the operator's volume."""
    options: dict[str, str] = {}
    """Settings of that store, such as `region` or `endpoint`. Tasks' pods must be able to reach the endpoint."""
    ca: str = ""
    """The PEM to trust, where the endpoint's certificate is not from a public authority."""


class Settings(Model):
    limits: Limits = Limits()
    pods: PodPolicy = PodPolicy()
    artifacts: ObjectStore = ObjectStore()
    server_url: _BaseUrl = ""
    """Where people reach `dagwright server`. With it, notifications, `run.url` and `ti.log_url` link to its pages."""
