"""Runs Airflow files under Airflow itself and under Dagwright, and compares what happens. See docs/development.md."""
