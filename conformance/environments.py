"""Installing each version of Airflow in a virtual environment of its own."""

import subprocess
import sys
from pathlib import Path

from conformance.cases import HERE

_UV = Path(sys.executable).with_name("uv")


def installed(version: int, cache: Path) -> Path:
    """The environment, which is made anew when its requirements have changed."""
    lists = [HERE / f"airflow{version}.txt"]
    if version == 3:
        # Dagwright runs there too, in the cases that need providers' packages.
        lists.append(HERE.parent / "requirements/runtime.txt")
    folder = cache / f"airflow{version}"
    stamp, wanted = folder / "installed", "".join(map(Path.read_text, lists))
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing Airflow {version} in {folder}", flush=True)
        subprocess.run([_UV, "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
        for each in lists:
            subprocess.run([_UV, "pip", "install", "--quiet", "--python", folder, "--requirement", each], check=True)
        stamp.write_text(wanted)
    return folder
