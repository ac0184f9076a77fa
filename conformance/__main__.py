"""`make conformance`."""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click

from conformance.cases import Case, all_cases
from conformance.comparing import Difference, Verdict, check_airflow, compare, known_differences, matches
from conformance.environments import installed
from conformance.running import Runner

_ENVIRONMENT = click.Path(exists=True, file_okay=False, path_type=Path)
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dagwright-conformance")


@click.command()
@click.argument("patterns", metavar="[CASE]...", nargs=-1)
@click.option("--airflow2", type=_ENVIRONMENT, help="A virtual environment with Airflow 2, in place of installing it.")
@click.option("--airflow3", type=_ENVIRONMENT, help="One with Airflow 3 and Dagwright's dependencies.")
@click.option("--cache", type=click.Path(path_type=Path), default=_CACHE, help="For environments, results and logs.")
@click.option("--failed", is_flag=True, help="Only the cases that have not passed since they last failed.")
@click.option("--only-airflow", is_flag=True, help="Only check the cases against Airflow.")
@click.option("--jobs", type=click.IntRange(1), default=3, show_default=True, help="How many cases run at once.")
def main(
    patterns: tuple[str, ...],
    airflow2: Path | None,
    airflow3: Path | None,
    cache: Path,
    failed: bool,
    only_airflow: bool,
    jobs: int,
) -> None:
    """Run the cases under Airflow and under Dagwright, and compare the results. CASE is a name, and may have `*`."""
    cache = cache.absolute()
    cache.mkdir(parents=True, exist_ok=True)
    failures_file = cache / "failed.json"
    failures = set(json.loads(failures_file.read_text()) if failures_file.exists() else ())
    cases = [case for case in all_cases() if matches(patterns or ("*",), case.name)]
    if not cases:
        raise click.UsageError("No file in conformance/cases has such a name")
    chosen = [(case, n) for case in cases for n in case.airflow if not failed or f"{case.name}-{n}" in failures]
    airflows = {n: (given or installed(n, cache)).absolute() for n, given in ((2, airflow2), (3, airflow3))}
    known = known_differences()
    verdicts: list[tuple[Case, int, Verdict]] = []
    with ThreadPoolExecutor(jobs) as threads, ExitStack() as stack:
        runner = Runner(stack, cache, airflows, Path(sys.executable))

        def judge(case: Case, version: int) -> Verdict:
            theirs = runner.under_airflow(case, version)
            if (mistakes := check_airflow(case, theirs)) or only_airflow:
                return Verdict(mistakes)
            return compare(case, version, theirs, runner.under_dagwright(case, version), known)

        judged = [threads.submit(judge, *each) for each in chosen]
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        for (case, version), future in zip(chosen, judged, strict=True):
            verdicts.append((case, version, verdict := future.result()))
            if verdict.problems:
                click.echo(f"FAILED {case.name} under Airflow {version}. See {runner.folder_of(case, version)}")
                click.echo("\n".join(f"  {problem}" for problem in verdict.problems))
            (failures.add if verdict.problems else failures.discard)(f"{case.name}-{version}")
            if not only_airflow:
                failures_file.write_text(json.dumps(sorted(failures)))
    whole = not (patterns or failed or only_airflow)
    stale = _report_known(verdicts, known if whole else [])
    _report_counts(verdicts, only_airflow)
    sys.exit(stale or any(verdict.problems for *_, verdict in verdicts))


def _report_known(verdicts: list[tuple[Case, int, Verdict]], expected: list[Difference]) -> bool:
    """Lists the known differences that were seen. True if one of `expected` was not."""
    seen: dict[Difference, set[str]] = {}
    for case, _, verdict in verdicts:
        for difference in verdict.known:
            seen.setdefault(difference, set()).add(case.name)
    for difference, names in seen.items():
        click.echo(f"Known: {difference.reason}\n  {', '.join(sorted(names))}")
    stale = [difference for difference in expected if difference not in seen]
    for difference in stale:
        click.echo(f"FAILED No case shows this any more, so remove it from differences.toml: {difference.reason}")
    return bool(stale)


def _report_counts(verdicts: list[tuple[Case, int, Verdict]], only_airflow: bool) -> None:
    def outcome(case: Case, verdict: Verdict) -> str:
        if verdict.problems:
            return "failed"
        if only_airflow:
            return "as the file expects"
        return (
            "refused with the way out" if case.refused else "with a known difference" if verdict.known else "the same"
        )

    click.echo(f"{len({case.name for case, *_ in verdicts})} files")
    for version in (2, 3):
        counts = Counter(outcome(case, verdict) for case, n, verdict in verdicts if n == version)
        if counts:
            parts = ", ".join(f"{count} {name}" for name, count in counts.most_common())
            click.echo(f"Airflow {version}: {counts.total()} files, {parts}")


main()
