"""Runs the seeds from FIRST to LAST, and exits with 1 if any fails."""

import argparse
import logging
import sys
import traceback
from collections import Counter
from tempfile import TemporaryDirectory

from tests.engine.simulation import simulate
from tests.engine.simulation.files import simulate_files
from tests.engine.world.storage import Storage


def main():
    parser = argparse.ArgumentParser("python -m tests.engine.simulation", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--database-url", help="a database of its own: every seed wipes it")
    parser.add_argument("--files", action="store_true", help="the workload of artifacts, the cache and reruns")
    options = parser.parse_args()
    logging.getLogger().addHandler(logging.NullHandler())
    with TemporaryDirectory() as folder:
        storage = Storage(options.database_url or f"sqlite:///{folder}/dagwright.db")
        return run_seeds(simulate_files if options.files else simulate, range(options.first, options.last + 1), storage)


def run_seeds(simulate, seeds, storage):
    totals, failed = Counter(), []
    for seed in seeds:
        try:
            totals += simulate(seed, storage)
        except Exception as error:
            failed.append(seed)
            print(f"Seed {seed} failed:", *traceback.format_exception(error, limit=-3), flush=True)
        if seed % 500 == 499:
            print(f"Up to seed {seed}, {len(failed)} failed", flush=True)
    print(f"{len(seeds) - len(failed):,} of {len(seeds):,} seeds passed.", *(["Failed:", *failed] if failed else []))
    print(", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
