"""What `validate` says of a folder of DAG files at the end: what stops them, and what their image needs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dagwright.cli.causes import cause_of
from dagwright.manifests.loading import DagFile
from dagwright.manifests.packages import packages_for
from dagwright.manifests.python import Needs


def summary(files: Sequence[DagFile], needs: Needs) -> Iterator[str]:
    failed = [file for file in files if file.errors]
    if failed:
        yield f"\n{len(files) - len(failed)} of {len(files)} DAG files are valid. The others, by their first cause:"
    causes = Counter(cause_of(file.errors[0]) for file in failed)
    for cause, count in causes.most_common():
        yield f"{count:5}  {cause}"
    installed, missing = packages_for(needs.imports)
    if packages := sorted({*installed, *needs.providers}, key=str.lower):
        yield f"The image needs: {' '.join(packages)}"
    if missing:
        yield f"Imported, and not installed here: {' '.join(missing)}. The image needs their packages"
