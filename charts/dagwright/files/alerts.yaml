groups:
  - name: dagwright
    rules:
      - alert: DagwrightHasNoLeader
        expr: absent(dagwright_leading{job="@JOB@"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Dagwright operator is scheduling.
          description: No run or task starts. Read the operator's log.
      - alert: DagwrightRunFailed
        expr: dagwright_dag_last_run_failed{job="@JOB@"} > 0
        labels: {severity: warning}
        annotations:
          summary: The last run of Dag {{ $labels.dag }} failed.
          description: Find it with `dagwright list -n {{ $labels.namespace }} --dag {{ $labels.dag }} --phase Failed`.
      - alert: DagwrightRunIsLate
        expr: dagwright_late_runs{job="@JOB@"} > 0
        labels: {severity: warning}
        annotations:
          summary: A run of Dag {{ $labels.dag }} is past its deadline.
          description: Find it with `dagwright list -n {{ $labels.namespace }} --dag {{ $labels.dag }}`.
      - alert: DagwrightDagIsStalled
        expr: dagwright_dag_stalled{job="@JOB@"} > 0
        labels: {severity: warning}
        annotations:
          summary: Dag {{ $labels.dag }} is stalled as {{ $labels.reason }}.
          description: Its runs may not start. `kubectl get dag -n {{ $labels.namespace }} {{ $labels.dag }} -o wide` says why.
      - alert: DagwrightScheduleMissed
        expr: dagwright_dag_schedule_missed{job="@JOB@"} > 0
        labels: {severity: warning}
        annotations:
          summary: A scheduled run of Dag {{ $labels.dag }} did not start in time, for the reason {{ $labels.reason }}.
          description: See what has run with `dagwright list -n {{ $labels.namespace }} --dag {{ $labels.dag }}`, and backfill what is lacking.
      - alert: DagwrightNotificationsUndelivered
        expr: dagwright_notifications_undelivered{job="@JOB@"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Notifications of namespace {{ $labels.namespace }} do not arrive.
          description: They are tried again for three days. `kubectl get events -n {{ $labels.namespace }} --field-selector reason=DeliveryFailed` and the status of its Notifiers and Dags say why.
      - alert: DagwrightNotificationsDropped
        expr: increase(dagwright_notifications_dropped_total{job="@JOB@"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Notifications of namespace {{ $labels.namespace }} were given up.
          description: Nobody may have heard of a failure. See `dagwright list -n {{ $labels.namespace }} --phase Failed`.
      - alert: DagwrightTasksQueueForLong
        expr: histogram_quantile(0.9, sum by (le) (rate(dagwright_queue_seconds_bucket{job="@JOB@"}[30m]))) > 900
        for: 30m
        labels: {severity: info}
        annotations:
          summary: One task in ten waits over 15 minutes to start.
          description: "`dagwright get RUN` says whether a pool, a quota or a lack of nodes holds a task back."
      - alert: DagwrightApiErrors
        expr: sum(rate(dagwright_api_errors_total{job="@JOB@", code=~"0|401|429|5.."}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator's calls to the Kubernetes API keep failing.
          description: Runs wait until they succeed again. Read the operator's log.
      - alert: DagwrightDatabaseUnreachable
        expr: dagwright_database_up{job="@JOB@"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator cannot reach its database.
          description: Nothing starts, and nothing is lost, until it can.
      - alert: DagwrightNamespaceNearsItsQuota
        expr: dagwright_values_bytes{job="@JOB@"} / dagwright_values_quota_bytes{job="@JOB@"} > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Namespace {{ $labels.namespace }} has used over 75% of its quota for stored values.
          description: At the quota its tasks fail. `dagwright xcoms --top -n {{ $labels.namespace }}` shows which store the most.
      - alert: DagwrightArtifactsNearTheirQuota
        expr: dagwright_artifacts_bytes{job="@JOB@"} / dagwright_artifacts_quota_bytes{job="@JOB@"} > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Namespace {{ $labels.namespace }} has used over 75% of its quota for artifacts.
          description: At the quota its tasks cannot store files. Shorten `retention.history`, or set the chart's `artifacts.url`.
      - alert: DagwrightVolumeIsFilling
        expr: dagwright_volume_free_bytes{job="@JOB@"} / dagwright_volume_bytes{job="@JOB@"} < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The database's volume is over 85% full.
          description: Enlarge it, shorten `retention`, or run `dagwright db prune`. `dagwright xcoms --top` shows which tasks store the most.
