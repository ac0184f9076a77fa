"""The chart's values: the one source of values.yaml, values.schema.json and their reference."""

from typing import Annotated, Literal

from pydantic import Field

from dagwright.gateway.settings import OidcSettings
from dagwright.resources.base import Model
from dagwright.resources.settings import Limits, ObjectStore, PodPolicy
from dagwright.resources.values import Count, Duration, Flag, JsonObject, Positive, parse_duration

Namespace = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=63)]
_URL = r"^(https?://[^/?#@\s]+(/[A-Za-z0-9._~-]+)*/?)?$"


class Image(Model):
    repository: Annotated[str, Field(min_length=1)] = "dagwright"
    """Where you pushed your build of the Dockerfile. It is also the image of tasks that name none."""
    tag: str | int = ""
    """By default, the chart's `appVersion`."""
    pull_policy: Literal["", "Always", "IfNotPresent", "Never"] = ""
    """For the operator and for every task. By default, Kubernetes chooses by the tag."""
    pull_secrets: list[str] = []
    """Names of Secrets for the registry. Each must exist in the operator's namespace and in the watched ones."""


class Database(Model):
    existing_secret: str = ""
    """A Secret that holds a PostgreSQL URL. Without one, the operator uses SQLite on a volume."""
    secret_key: str = "uri"
    """The key of that URL."""


class Persistence(Model):
    enabled: Flag = True
    """Without it, history is lost whenever the operator's pod is replaced."""
    size: Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)?[MGT]i?$")] = "5Gi"
    """Logs may take half of it, XComs and other values a quarter, and artifacts a fifth."""
    storage_class: str = ""
    """By default, the cluster's default class. SQLite needs a block device or a local disk, not NFS."""
    existing_claim: str = ""
    """Use this PersistentVolumeClaim, and create none."""


class Artifacts(ObjectStore):
    existing_secret: str = ""
    """A Secret with the store's variables, such as `AWS_ACCESS_KEY_ID`. Without one, the pod's identity is used."""
    use_volume: Flag = False
    """With PostgreSQL and one replica, keep artifacts on the volume of `persistence`, as with SQLite."""


class ServiceAccount(Model):
    annotations: dict[str, str] = {}
    """Its annotations, such as the role that opens the object store."""


class EncryptionKey(Model):
    existing_secret: str = ""
    """A Secret with the key `key`. Without one, the operator makes a Secret at its first start."""


class Tls(Model):
    mode: Literal["", "mixed", "required", "disabled"] = ""
    """`mixed` also answers scripts over plain HTTP. It is the default, but `required` is with `existingSecret`."""
    existing_secret: str = ""
    """With `tls.crt`, `tls.key` and `ca.crt` for `SERVICE.NAMESPACE.svc`. Without one, the operator makes its own."""


class History(Model):
    port: Annotated[int, Field(ge=1024, le=65535)] = 10250
    """The pod's port for history and probes. Private GKE and EKS open few others to the control plane."""
    proxy_subjects: list[JsonObject] = []
    """RBAC subjects who may use the service proxy as themselves, where a gateway blocks impersonation."""


class NetworkPolicy(Model):
    enabled: Flag = False
    """Let only task pods, the server and other replicas reach the operator."""
    extra_from: list[JsonObject] = []
    """More peers. Add the API server's addresses, through which history is read, and Prometheus."""


class ServiceMonitor(Model):
    enabled: Flag = False
    """Have the Prometheus operator scrape `/metrics`."""
    interval: str = "30s"
    """How often."""
    token_secret: str = ""
    """A Secret with a `token` that may get `/metrics`. By default, Prometheus sends its own."""
    labels: dict[str, str] = {}
    """Labels by which your Prometheus selects it."""


class Alerts(Model):
    enabled: Flag = False
    """Add a PrometheusRule. Its rules read the ServiceMonitor's series."""
    labels: dict[str, str] = {}
    """Labels by which your Prometheus selects it."""


class Dashboard(Model):
    enabled: Flag = False
    """Add a ConfigMap that holds it."""
    labels: dict[str, str] = {"grafana_dashboard": "1"}
    """Labels by which Grafana's sidecar finds it."""


class Crds(Model):
    install: Flag = True
    """Turn this off in every release of a cluster but one. Uninstalling never removes the CRDs."""


class Approvals(Model):
    trusted_users: list[str] = []
    """Users who may write approvals and requests in the names of others, such as a tool that restores backups."""


class Oidc(OidcSettings):
    existing_secret: str = ""
    """A Secret that holds the client's secret. A public client needs none."""
    secret_key: str = "clientSecret"
    """The key of that secret."""
    ca_config_map: str = ""
    """A ConfigMap with a `ca.crt`, where the provider's certificate is not from a public authority."""


class Service(Model):
    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    """Its type."""
    annotations: dict[str, str] = {}
    """Its annotations."""


class Ingress(Model):
    enabled: Flag = False
    """Add one for the host and path of `server.url`."""
    class_name: str = ""
    """By default, the cluster's default class."""
    tls_secret: str = ""
    """The Secret with that host's certificate."""
    annotations: dict[str, str] = {}
    """Its annotations, such as cert-manager's."""


class HttpRoute(Model):
    enabled: Flag = False
    """Add one for the host and path of `server.url`."""
    parent_refs: list[JsonObject] = []
    """The Gateways that it attaches to."""
    annotations: dict[str, str] = {}
    """Its annotations."""


class Server(Model):
    enabled: Flag = False
    """Deploy it."""
    url: Annotated[str, Field(pattern=_URL)] = ""
    """Where people reach it, such as https://dagwright.example.com. Alerts link there."""
    replicas: Positive = 1
    """Any number. They share nothing but the key of the sessions."""
    oidc: Oidc = Oidc()
    """Signing in through an OpenID Connect provider."""
    session_lifetime: Duration = parse_duration("12h")
    """When people must sign in again."""
    session_secret: str = ""
    """A Secret whose `key` encrypts sessions. Without one, the operator makes a Secret."""
    requests_per_second: Positive = 100
    """Of each user, and of each sender of webhooks, at each replica."""
    proxies: Count | None = None
    """How many proxies before it add to `X-Forwarded-For`. By default 1 with an Ingress or HTTPRoute, and else 0."""
    tls_secret: str = ""
    """With `tls.crt` and `tls.key`, to serve TLS itself. Otherwise an Ingress or Gateway should."""
    service: Service = Service()
    """Its Service."""
    ingress: Ingress = Ingress()
    """An Ingress for it."""
    http_route: HttpRoute = HttpRoute()
    """A Gateway API HTTPRoute for it."""
    resources: JsonObject = {"requests": {"cpu": "100m", "memory": "192Mi"}, "limits": {"memory": "1Gi"}}
    """Its CPU and memory. It is placed and labelled as the operator is."""
    extra_env: list[JsonObject] = []
    """More environment variables for it, as in a container."""


class Values(Model):
    image: Image = Image()
    """The operator's image."""
    namespaces: Annotated[list[Namespace], Field(json_schema_extra={"uniqueItems": True})] = ["default"]
    """The namespaces whose Dags are run. They must exist, and cannot include the operator's own."""
    cluster_wide: Flag = False
    """Run the Dags of all namespaces but the operator's own. History can be read in those that `namespaces` lists."""
    replicas: Positive = 1
    """One leads and the others stand by. More than one needs PostgreSQL."""
    database: Database = Database()
    """Where history is kept."""
    persistence: Persistence = Persistence()
    """The volume for SQLite and artifacts. Uninstalling keeps it."""
    artifacts: Artifacts = Artifacts()
    """Where the files that pass between tasks are kept. Several replicas need an object store for that."""
    encryption_key: EncryptionKey = EncryptionKey()
    """The key that encrypts XComs, task state, logs, params and the volume's artifacts. Uninstalling keeps it."""
    pods: PodPolicy = PodPolicy()
    """What task pods get, and what they may ask for."""
    limits: Limits = Limits()
    """Past a limit comes an error that names it."""
    approvals: Approvals = Approvals()
    """Who may get past an approval."""
    history: History = History()
    """How viewers reach the operator."""
    server: Server = Server()
    """The shared UI, the REST API and webhooks."""
    tls: Tls = Tls()
    """TLS for the task API, history and metrics."""
    network_policy: NetworkPolicy = NetworkPolicy()
    """Who may reach the operator."""
    service_monitor: ServiceMonitor = ServiceMonitor()
    """Metrics."""
    alerts: Alerts = Alerts()
    """Alert rules for Prometheus."""
    dashboard: Dashboard = Dashboard()
    """A Grafana dashboard."""
    crds: Crds = Crds()
    """The CustomResourceDefinitions."""
    resources: JsonObject = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}}
    """The operator's CPU and memory."""
    service_account: ServiceAccount = ServiceAccount()
    """The operator's ServiceAccount."""
    pod_security_context: JsonObject = {"fsGroup": 65532}
    """Of the operator's pod, whose user is the image's. On OpenShift, which assigns ids, 65532 is left out."""
    pod_labels: dict[str, str] = {}
    """More labels for the operator's pod."""
    pod_annotations: dict[str, str] = {}
    """More annotations for it."""
    extra_env: list[JsonObject] = []
    """More environment variables for it, as in a container."""
    node_selector: dict[str, str] = {}
    """The nodes that it may run on."""
    tolerations: list[JsonObject] = []
    """The taints that it tolerates. Unless these say otherwise, it is evicted from a failed node after 20 s."""
    affinity: JsonObject = {}
    """Its affinity rules."""
    priority_class_name: str = ""
    """Its PriorityClass."""
    fullname_override: str = ""
    """The name of the release's objects. By default the release's name, with `-dagwright` if it lacks that."""


# Settings whose default the chart or the operator works out, so that values.yaml leaves them unset.
DERIVED = {
    "pods.image": "the operator's image",
    "pods.senderImage": "the operator's image",
    "limits.allLogsBytes": "half the volume; 2.5 GiB on PostgreSQL",
    "limits.allValuesBytes": "a quarter of the volume; 16 GiB on PostgreSQL",
    "limits.namespaceValuesBytes": "half of `allValuesBytes`",
    "limits.allArtifactBytes": "a fifth of the volume, or 90% of it on PostgreSQL; 1 TiB in an object store",
    "limits.namespaceArtifactBytes": "three quarters of `allArtifactBytes`",
}
