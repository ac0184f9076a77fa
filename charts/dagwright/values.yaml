# Written by `make generate`. Do not edit.

# The operator's image.
image:
  # Where you pushed your build of the Dockerfile. It is also the image of tasks that name none.
  repository: "dagwright"
  # By default, the chart's `appVersion`.
  tag: ""
  # For the operator and for every task. By default, Kubernetes chooses by the tag.
  pullPolicy: ""
  # Names of Secrets for the registry. Each must exist in the operator's namespace and in the watched ones.
  pullSecrets: []

# The namespaces whose Dags are run. They must exist, and cannot include the operator's own.
namespaces: ["default"]

# Run the Dags of all namespaces but the operator's own. History can be read in those that `namespaces` lists.
clusterWide: false

# One leads and the others stand by. More than one needs PostgreSQL.
replicas: 1

# Where history is kept.
database:
  # A Secret that holds a PostgreSQL URL. Without one, the operator uses SQLite on a volume.
  existingSecret: ""
  # The key of that URL.
  secretKey: "uri"

# The volume for SQLite and artifacts. Uninstalling keeps it.
persistence:
  # Without it, history is lost whenever the operator's pod is replaced.
  enabled: true
  # Logs may take half of it, XComs and other values a quarter, and artifacts a fifth.
  size: "5Gi"
  # By default, the cluster's default class. SQLite needs a block device or a local disk, not NFS.
  storageClass: ""
  # Use this PersistentVolumeClaim, and create none.
  existingClaim: ""

# Where the files that pass between tasks are kept. Several replicas need an object store for that.
artifacts:
  # A bucket and a prefix, as `s3://BUCKET/PREFIX`, `gs://...` or `az://...`. By default, the operator's volume.
  url: ""
  # Settings of that store, such as `region` or `endpoint`. Tasks' pods must be able to reach the endpoint.
  options: {}
  # The PEM to trust, where the endpoint's certificate is not from a public authority.
  ca: ""
  # A Secret with the store's variables, such as `AWS_ACCESS_KEY_ID`. Without one, the pod's identity is used.
  existingSecret: ""
  # With PostgreSQL and one replica, keep artifacts on the volume of `persistence`, as with SQLite.
  useVolume: false

# The key that encrypts XComs, task state, logs, params and the volume's artifacts. Uninstalling keeps it.
encryptionKey:
  # A Secret with the key `key`. Without one, the operator makes a Secret at its first start.
  existingSecret: ""

# What task pods get, and what they may ask for.
pods:
  # A pod template under every task's own.
  template: {}
  # Give every task the security context of the `restricted` Pod Security level, as the default image has.
  restricted: false
  # Allow privileged containers, added capabilities, and the host's namespaces, ports and paths.
  allowHostAccess: false
  # The ServiceAccounts that tasks may name. By default, any.
  # serviceAccounts:

# Past a limit comes an error that names it.
limits:
  # Tasks in a Dag.
  tasksPerDag: 5000
  # Instances of a mapped task.
  mappedInstances: 50000
  # Instances of a namespace's unfinished runs, in any state. From there on, a large mapped task waits.
  activeInstances: 100000
  # Dags in a namespace.
  dagsPerNamespace: 5000
  # Runs of a namespace that wait to start. Each 4 KiB of a run's params counts as one more.
  pendingRuns: 10000
  # Intervals of one Backfill.
  backfillRuns: 100000
  # AssetUpdates of a namespace in a day. More are refused.
  assetUpdates: 10000
  # One XCom or state value, as JSON.
  valueBytes: 1048576
  # XCom keys, and state keys, of one instance.
  keysPerTask: 1000
  # One environment value, argument or script.
  envBytes: 122880
  # Runs that trigger runs that trigger runs, and rounds of a cycle of assets.
  triggerDepth: 20
  # Runs that one run leads to, by triggers and assets, in Dags that came earlier in the same chain.
  cycleRuns: 500
  # Task API requests of one try, each second.
  requestsPerSecond: 3000
  # Task pods at once. More wait.
  pods: 500
  # `resource` tasks of a namespace at once. All namespaces together may run twice as many. More wait.
  resourceTasks: 2000
  # The stored log of one try. Its start and end are kept.
  logBytes: 8388608
  # How long finished runs are kept, where a Dag does not say.
  history: "30d"
  # How long past its grace period a pod may fail to stop before its try counts as lost.
  lostNode: "2m"

# Who may get past an approval.
approvals:
  # Users who may write approvals and requests in the names of others, such as a tool that restores backups.
  trustedUsers: []

# How viewers reach the operator.
history:
  # The pod's port for history and probes. Private GKE and EKS open few others to the control plane.
  port: 10250
  # RBAC subjects who may use the service proxy as themselves, where a gateway blocks impersonation.
  proxySubjects: []

# The shared UI, the REST API and webhooks.
server:
  # Deploy it.
  enabled: false
  # Where people reach it, such as https://dagwright.example.com. Alerts link there.
  url: ""
  # Any number. They share nothing but the key of the sessions.
  replicas: 1
  # Signing in through an OpenID Connect provider.
  oidc:
    # The provider's issuer URL. Without one, people sign in with a Kubernetes token.
    issuer: ""
    # The client that is registered there, with the redirect URI `URL/auth/callback`.
    clientId: ""
    # Some providers need `groups` to tell the groups, and `offline_access` to renew a session.
    scopes: ["openid", "email", "profile"]
    # The claim that RBAC takes for the user's name.
    usernameClaim: "email"
    # Put before that name. Use the API server's own, if it trusts the same provider.
    usernamePrefix: ""
    # The claim that lists the user's groups.
    groupsClaim: "groups"
    # Put before each group.
    groupsPrefix: ""
    # A Secret that holds the client's secret. A public client needs none.
    existingSecret: ""
    # The key of that secret.
    secretKey: "clientSecret"
    # A ConfigMap with a `ca.crt`, where the provider's certificate is not from a public authority.
    caConfigMap: ""
  # When people must sign in again.
  sessionLifetime: "12h"
  # A Secret whose `key` encrypts sessions. Without one, the operator makes a Secret.
  sessionSecret: ""
  # Of each user, and of each sender of webhooks, at each replica.
  requestsPerSecond: 100
  # How many proxies before it add to `X-Forwarded-For`. By default 1 with an Ingress or HTTPRoute, and else 0.
  # proxies:
  # With `tls.crt` and `tls.key`, to serve TLS itself. Otherwise an Ingress or Gateway should.
  tlsSecret: ""
  # Its Service.
  service:
    # Its type.
    type: "ClusterIP"
    # Its annotations.
    annotations: {}
  # An Ingress for it.
  ingress:
    # Add one for the host and path of `server.url`.
    enabled: false
    # By default, the cluster's default class.
    className: ""
    # The Secret with that host's certificate.
    tlsSecret: ""
    # Its annotations, such as cert-manager's.
    annotations: {}
  # A Gateway API HTTPRoute for it.
  httpRoute:
    # Add one for the host and path of `server.url`.
    enabled: false
    # The Gateways that it attaches to.
    parentRefs: []
    # Its annotations.
    annotations: {}
  # Its CPU and memory. It is placed and labelled as the operator is.
  resources: {"requests": {"cpu": "100m", "memory": "192Mi"}, "limits": {"memory": "1Gi"}}
  # More environment variables for it, as in a container.
  extraEnv: []

# TLS for the task API, history and metrics.
tls:
  # `mixed` also answers scripts over plain HTTP. It is the default, but `required` is with `existingSecret`.
  mode: ""
  # With `tls.crt`, `tls.key` and `ca.crt` for `SERVICE.NAMESPACE.svc`. Without one, the operator makes its own.
  existingSecret: ""

# Who may reach the operator.
networkPolicy:
  # Let only task pods, the server and other replicas reach the operator.
  enabled: false
  # More peers. Add the API server's addresses, through which history is read, and Prometheus.
  extraFrom: []

# Metrics.
serviceMonitor:
  # Have the Prometheus operator scrape `/metrics`.
  enabled: false
  # How often.
  interval: "30s"
  # A Secret with a `token` that may get `/metrics`. By default, Prometheus sends its own.
  tokenSecret: ""
  # Labels by which your Prometheus selects it.
  labels: {}

# Alert rules for Prometheus.
alerts:
  # Add a PrometheusRule. Its rules read the ServiceMonitor's series.
  enabled: false
  # Labels by which your Prometheus selects it.
  labels: {}

# A Grafana dashboard.
dashboard:
  # Add a ConfigMap that holds it.
  enabled: false
  # Labels by which Grafana's sidecar finds it.
  labels: {"grafana_dashboard": "1"}

# The CustomResourceDefinitions.
crds:
  # Turn this off in every release of a cluster but one. Uninstalling never removes the CRDs.
  install: true

# The operator's CPU and memory.
resources: {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}}

# The operator's ServiceAccount.
serviceAccount:
  # Its annotations, such as the role that opens the object store.
  annotations: {}

# Of the operator's pod, whose user is the image's. On OpenShift, which assigns ids, 65532 is left out.
podSecurityContext: {"fsGroup": 65532}

# More labels for the operator's pod.
podLabels: {}

# More annotations for it.
podAnnotations: {}

# More environment variables for it, as in a container.
extraEnv: []

# The nodes that it may run on.
nodeSelector: {}

# The taints that it tolerates. Unless these say otherwise, it is evicted from a failed node after 20 s.
tolerations: []

# Its affinity rules.
affinity: {}

# Its PriorityClass.
priorityClassName: ""

# The name of the release's objects. By default the release's name, with `-dagwright` if it lacks that.
fullnameOverride: ""
