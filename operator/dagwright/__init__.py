"""Airflow-style DAGs as Kubernetes resources."""
