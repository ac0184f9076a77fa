"""`python -m tools.release TAG` prints a release's notes, or fails if the checkout is not at that version."""

import re
import sys
import tomllib
from pathlib import Path


def notes(root: Path, tag: str) -> str:
    """Uses only the standard library, so that it can run before anything is installed."""
    version = tag.removeprefix("v")
    chart = dict(re.findall(r"^(\w+): (\S+)$", (root / "charts/dagwright/Chart.yaml").read_text(), re.MULTILINE))
    stated = {
        "pyproject.toml": tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"],
        "the chart's version": chart["version"],
        "the chart's appVersion": chart["appVersion"],
    }
    if others := [f"{place} is {found}" for place, found in stated.items() if found != version]:
        raise ValueError(f"the tag is {tag}, but {', and '.join(others)}")
    for section in (root / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        heading, _, text = section.partition("\n")
        if heading.split()[0] == version:
            return text.strip()
    raise ValueError(f"CHANGELOG.md has no section for {version}")


if __name__ == "__main__":
    try:
        print(notes(Path(__file__).parents[1], sys.argv[1]))
    except ValueError as error:
        sys.exit(str(error))
