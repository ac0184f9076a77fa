# Pays hosts for the stays that ended on one day. No reservation passes through a task: the database sums them, and the
# payments service reads the sums. Every step can be repeated, so a try that is killed at any point is simply retried.
#
# It needs the tables `reservations (host_id, amount, checkout_date)` and `host_payouts (day, host_id, amount)`, and:
#
#   kubectl create secret generic warehouse --from-literal=uri=postgres://USER:PASSWORD@HOST/DATABASE
#   kubectl create secret generic payments --from-literal=uri=http://:TOKEN@HOST:PORT
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata:
  name: host-payouts
spec:
  timeZone: Europe/Berlin
  schedule: {cron: "@daily", delay: 2h}
  params:
    currency: {default: EUR, schema: {enum: [EUR, USD]}}
  defaults: {retries: 2, retryDelay: 1s, retryBackoff: 30}
  tasks:
    - name: total
      description: Replaces the day's sums in one transaction, and returns how many hosts there are.
      sql:
        connection: warehouse
        statements:
          - DELETE FROM host_payouts WHERE day = :day
          - >-
            INSERT INTO host_payouts (day, host_id, amount)
            SELECT :day, host_id, SUM(amount) FROM reservations WHERE checkout_date = :day GROUP BY host_id
        parameters: {day: "{{ ds }}"}

    - name: pay
      description: Submits the day's payouts once, and waits for the batch.
      dependsOn: [total]
      connections: [payments]
      timeout: 1h
      python:
        kwargs: {hosts: "{{ ti.xcom_pull('total') }}"}
        source: |
          import json
          import time
          from urllib.request import Request, urlopen

          from dagwright import Connection


          def call(path, body=None, **headers):
              payments = Connection.get("payments")
              request = Request(
                  f"{payments.conn_type}://{payments.host}:{payments.port}{path}",
                  data=body and json.dumps(body).encode(),
                  headers={"Authorization": f"Bearer {payments.password}", **headers},
              )
              with urlopen(request, timeout=60) as answer:
                  return json.load(answer)


          def main(hosts, ds, params, task_state_store, idempotency_key):
              job = task_state_store.get("job")
              if job is None:
                  # The key covers a try that is killed between these two lines.
                  order = {"day": ds, "hosts": hosts, "currency": params["currency"]}
                  job = call("/jobs", order, **{"Idempotency-Key": idempotency_key})["id"]
                  task_state_store.set("job", job)
              while not (batch := call(f"/jobs/{job}")["batch"]):
                  time.sleep(5)
              return {"batch": batch, "hosts": hosts}

    - name: report
      dependsOn: [pay]
      image: busybox:1.36
      env: {BATCH: "{{ ti.xcom_pull('pay').batch }}"}
      script: echo "$BATCH sent for $DAG_DS"
