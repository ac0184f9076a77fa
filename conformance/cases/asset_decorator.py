"""@asset declares a DAG with one task of its name."""

# /// conformance
# row = "assets"
# airflow = [3]
# expect.note.made = ["case"]
# ///

from airflow.sdk import asset
from probe import note


@asset(schedule=None)
def case(self):
    note("made", self.name)
