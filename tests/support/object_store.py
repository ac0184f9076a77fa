"""A throwaway S3 server."""

import os
import signal
from pathlib import Path
from typing import Any

import requests

from tests.support.databases import Server
from tests.support.machine import HOST_IP, TOOLS, program

_BUCKET, _USER = "files", "dagwright"


class Minio(Server):
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        super().__init__()
        self._as_user = {"env": os.environ | {"MINIO_ROOT_USER": _USER, "MINIO_ROOT_PASSWORD": self.password}}
        self._as_user["env"] |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CI_CD": "on"}
        self.endpoint = f"http://{HOST_IP}:{self.port}"
        self.settings: dict[str, Any] = {"url": f"s3://{_BUCKET}/prefix", "options": {"endpoint": self.endpoint}}
        self.credentials = {"AWS_ACCESS_KEY_ID": _USER, "AWS_SECRET_ACCESS_KEY": self.password}

    def objects(self) -> list[Path]:
        """MinIO keeps each object as a directory."""
        return sorted(each.parent for each in (self.folder / "data" / _BUCKET).rglob("xl.meta"))

    def _initialise(self) -> None:
        (self.folder / "data" / _BUCKET).mkdir(parents=True)

    def _command(self) -> list[str]:
        places = "--certs-dir", str(self.folder / "certs"), str(self.folder / "data")
        return [program("minio", TOOLS / "bin"), "server", "--address", f"{HOST_IP}:{self.port}", *places]

    def _answers(self) -> bool:
        try:
            return requests.get(f"{self.endpoint}/minio/health/cluster", timeout=5).ok
        except requests.RequestException:
            return False
