# Has a service export one day's orders, and waits for it with no pod between the polls. It needs:
#
#   kubectl create secret generic exports --from-literal=uri=https://HOST/v1 --from-literal=password=TOKEN
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata:
  name: export-job
spec:
  params:
    format: {default: csv}
  tasks:
    - name: submit
      description: Every try sends the same Idempotency-Key, by which the service can tell a retry from a new job.
      retries: 3
      http:
        connection: exports
        method: POST
        path: /jobs
        json: {day: "{{ ds }}", format: "{{ params.format }}"}

    - name: finished
      dependsOn: [submit]
      sensor: {interval: 30s, timeout: 2h}
      http:
        connection: exports
        path: "/jobs/{{ ti.xcom_pull('submit').id }}"
        until: "{{ response.json.state == 'done' }}"

    - name: report
      dependsOn: [finished]
      image: busybox:1.36
      script: echo "{{ ti.xcom_pull('finished').rows }} rows for $DAG_DS"
