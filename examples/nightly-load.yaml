# A nightly load that waits for its data, is safe to repeat, and alerts if anything fails. nightly_load.py is the
# same in Python. It needs a Secret `warehouse`, whose database has the tables `exports (day, amount)` and
# `totals (day, amount)`. Load past days with:
#
#   dagwright backfill nightly-load --start 2026-03-01 --end 2026-03-31
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: nightly-load}
spec:
  timeZone: Europe/Berlin
  schedule: {cron: "@daily", delay: 2h}
  deadline: 8h
  tasks:
    - name: arrived
      sensor: {interval: 5m, timeout: 6h}
      sql:
        connection: warehouse
        statements: ["SELECT 1 FROM exports WHERE day = :day LIMIT 1"]
        parameters: {day: "{{ ds }}"}
    - name: load
      dependsOn: [arrived]
      retries: 2
      sql:
        connection: warehouse
        statements:
          - DELETE FROM totals WHERE day = :day
          - INSERT INTO totals SELECT day, SUM(amount) FROM exports WHERE day = :day GROUP BY day
        parameters: {day: "{{ ds }}"}
    - name: alert
      finally: true
      when: "{{ run.failed_tasks }}"
      script: echo "The load of $DAG_DS failed at {{ run.failed_tasks | join(', ') }}"
