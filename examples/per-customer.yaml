# Each customer goes through the group by itself. One export is broken: that customer fails, and the others finish.
# Try it with: dagwright run examples/per-customer.yaml
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: per-customer}
spec:
  params:
    customers:
      default: [north, broken, south]
      schema: {type: array, items: {type: string}}
  groups:
    - name: billing
      expand: {customer: "{{ params.customers }}"}
      maxParallel: 2
  tasks:
    - name: export
      group: billing
      script: |
        test {{ item.customer }} != broken
        echo "exports/{{ item.customer }}/$DAG_DS.csv" >"$DAG_RETURN"

    - name: invoice
      group: billing
      dependsOn: [export]
      script: echo "invoiced from {{ ti.xcom_pull('export') }}" | tee "$DAG_RETURN"

    - name: alert
      finally: true
      when: "{{ run.outcome == 'Failed' }}"
      script: echo "{{ ti.xcom_pull('invoice') | length }} invoiced, failed in {{ run.failed_tasks | join(', ') }}" | tee "$DAG_RETURN"
