apiVersion: dagwright.dev/v1alpha1
kind: Pool
metadata: {name: warehouse}
spec: {slots: 4}
---
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: nightly-report}
spec:
  schedule: {cron: "0 2 * * *"}
  tasks:
    - name: count
      pool: warehouse
      script: echo 42 > "$DAG_RETURN"
    - name: publish
      dependsOn: [count]
      script: echo "{{ ti.xcom_pull('count') }} rows for {{ ds }} go to {{ var.value.report_bucket }}"
