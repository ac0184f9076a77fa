"""Turns what a deployment of Airflow has exported into manifests and a first settings file."""
