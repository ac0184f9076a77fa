# See what it would send: dagwright run examples/notify-on-failure.yaml
# On a cluster, first: kubectl create secret generic slack --from-literal=uri=https://hooks.slack.com/services/...
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: notify-on-failure}
spec:
  deadline: 1h
  notify:
    - connection: slack
    - connection: slack
      events: [recovered]
      message: "{{ dag.dag_id }} works again, as of {{ ds }}"
  tasks:
    - name: load
      python:
        source: |
          def main():
              raise ValueError("the export of today is empty")
