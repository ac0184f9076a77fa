"""Measures Dagwright beside bare pods and Apache Airflow, in turns on one cluster. `make bench` runs it."""
