"""Builds the Dockerfile and loads it into the project's own cluster. Tags follow content, so no build is repeated."""

import fcntl
import hashlib
import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.machine import OWN_CLUSTER, ROOT, TOOLS, run

CLUSTER = ROOT / "tests/cluster/cluster"
BASE = "localhost/python:3.11"
_DEPENDENCIES = [ROOT / "Dockerfile", ROOT / "requirements/runtime.txt"]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def full_image() -> str:
    source = sorted(path for path in (ROOT / "operator").rglob("*") if path.is_file() and path.suffix != ".pyc")
    return _provide("dagwright", [*_DEPENDENCIES, ROOT / "pyproject.toml", *source])


def task_image() -> str:
    """The image without Dagwright itself. Tasks fetch the runtime, so it serves them, and it rarely changes."""
    return _provide("dagwright-dependencies", _DEPENDENCIES, "--target", "dependencies")


def _provide(name: str, sources: list[Path], *options: str) -> str:
    if given := os.environ.get("TEST_IMAGE"):
        return given
    if not OWN_CLUSTER:
        pytest.skip("set TEST_IMAGE to a build of the Dockerfile that the cluster can pull")
    content = hashlib.sha256(b"\0".join(bytes(path.relative_to(ROOT)) + path.read_bytes() for path in sources))
    image = f"localhost/{name}:{content.hexdigest()[:12]}"
    if not _is_loaded(image):
        with locked(TOOLS / "build.lock"):
            if not _is_loaded(image):
                _build(image, *options)
    return image


def _is_loaded(image: str) -> bool:
    return image in run(CLUSTER, "images").stdout.split()


def _build(image: str, *options: str) -> None:
    # The cluster's network has no route to a package index.
    outside = ("nsenter", "--net", "--target", os.environ["CLUSTER_CALLER"])
    if run("buildah", "inspect", "--type", "image", BASE, check=False).returncode:
        run("buildah", "pull", f"docker-archive:{run(*outside, CLUSTER, 'python-image').stdout.strip()}")
    arguments = ("--build-arg", f"BASE_IMAGE={BASE}", "--secret", f"id=ca,src={ssl.get_default_verify_paths().cafile}")
    run(*outside, "buildah", "build", "--isolation", "chroot", "--layers", *arguments, *options, "--tag", image, ".")
    with tempfile.TemporaryDirectory() as folder:
        run("buildah", "push", image, f"docker-archive:{folder}/image.tar:{image}")
        run(CLUSTER, "load", f"{folder}/image.tar")


if __name__ == "__main__":
    print(task_image(), full_image(), sep="\n")
