# Runs a Kubernetes Job for each region, and then records their names in a ConfigMap.
# On a cluster it needs the ServiceAccount of docs/resources.md. `dagwright run` prints what it would send.
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata:
  name: kubernetes-job
spec:
  defaults:
    serviceAccountName: job-runner
  tasks:
    - name: export
      expand: {region: [eu, us]}
      retries: 1
      timeout: 30m
      resource:
        manifest:
          apiVersion: batch/v1
          kind: Job
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: export
                    image: busybox:1.36
                    command: [sh, -c, "echo Exporting {{ item.region }} for {{ ds }}"]
    - name: publish
      dependsOn: [export]
      resource:
        action: apply
        manifest:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: latest-export}
          data:
            day: "{{ ds }}"
            jobs: "{{ ti.xcom_pull('export') | join(' ') }}"
