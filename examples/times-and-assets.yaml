# Runs three times a day, and also as soon as there are new orders and rates from either source.
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata:
  name: revenue
spec:
  timeZone: Europe/Berlin
  schedule:
    cron: ["30 6 * * *", "0 12,18 * * *"]
    assets:
      all: [orders, {any: [rates/ecb, rates/fallback]}]
  tasks:
    - name: sum
      script: echo "A $DAG_RUN_TYPE run, with updates of:" {{ triggering_asset_events | join(', ') or 'nothing' }}
    - name: report
      finally: true
      when: "{{ run.failed_tasks }}"
      script: echo "$DAG_RUN_MESSAGE"
