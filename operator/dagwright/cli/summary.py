"""What `validate` says of a folder of DAG files at the end: what stops them, and what their image needs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dagwright.manifests.loading import DagFile
from dagwright.manifests.packages import packages_for
from dagwright.manifests.python import Needs

# The place of an error, and the task or the field that it is about.
_PLACE = re.compile(r"^.+?:\d+: ((?!\w*(Error|Exception|Found)\b)[\w.\[\]/-]+: )*")
# The parts in which errors of one cause differ.
_DETAILS = {
    r"^\S+ (needs the package)": r"an import \1",
    r"(environment variable) \S+": r"\1 …",
    r"""(?<!named )(?<!\w)("[^"]*"|'[^']*')""": "…",
}
_LONGEST_CAUSE = 110


def summary(files: Sequence[DagFile], needs: Needs) -> Iterator[str]:
    failed = [file for file in files if file.errors]
    if failed:
        yield f"\n{len(files) - len(failed)} of {len(files)} DAG files are valid. The others, by cause:"
    causes = Counter(cause for file in failed for cause in dict.fromkeys(map(cause_of, file.errors)))
    for cause, count in causes.most_common():
        yield f"{count:5}  {cause}"
    installed, missing = packages_for(needs.imports)
    if packages := sorted({*installed, *needs.providers}, key=str.lower):
        yield f"The image needs: {' '.join(packages)}"
    if missing:
        yield f"Imported, and not installed here: {' '.join(missing)}. The image needs their packages"


def cause_of(error: str) -> str:
    """The first sentence of an error's message, without the names that only one file has."""
    cause = _PLACE.sub("", error).partition(". ")[0].removesuffix(".")
    for pattern, replacement in _DETAILS.items():
        cause = re.sub(pattern, replacement, cause)
    return cause if len(cause) <= _LONGEST_CAUSE else cause[: _LONGEST_CAUSE - 1] + "…"
