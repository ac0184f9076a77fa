apiVersion: v2
name: dagwright
description: Airflow-style DAGs as Kubernetes resources
type: application
version: 0.1.0
appVersion: 0.1.0
# There is no `kubeVersion`: templates/checks.yaml refuses a cluster that is too old.
keywords: [workflow, dag, airflow, operator]
