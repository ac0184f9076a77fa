"""Airflow's conventions that matter only while files are read, compiled and checked, and never in a pod."""
