apiVersion: v2
name: dagwright
description: Airflow-style DAGs as Kubernetes resources
type: application
version: 0.1.0
appVersion: 0.1.0
# From 1.33 a namespace's pods are deleted before its Roles. Before that, the operator could lose the right to remove
# its finalizer from them, and the namespace would never go away.
kubeVersion: ">=1.33.0-0"
keywords: [workflow, dag, airflow, operator]
