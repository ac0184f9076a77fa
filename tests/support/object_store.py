"""A throwaway S3 server."""

import os
import signal
from typing import Any

import obstore
import requests
from obstore.exceptions import BaseError
from obstore.store import from_url

from tests.support.databases import Server
from tests.support.machine import HOST_IP, TOOLS, free_port, program

_BUCKET, _USER = "files", "dagwright"


class SeaweedFs(Server):
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        super().__init__()
        self.credentials = {"AWS_ACCESS_KEY_ID": _USER, "AWS_SECRET_ACCESS_KEY": self.password}
        self._process_options = {"env": os.environ | self.credentials}
        self.endpoint = f"http://{HOST_IP}:{self.port}"
        self.settings: dict[str, Any] = {"url": f"s3://{_BUCKET}/prefix", "options": {"endpoint": self.endpoint}}
        config: Any = {"endpoint": self.endpoint} | {name.lower(): value for name, value in self.credentials.items()}
        options: Any = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        self.bucket: Any = from_url(f"s3://{_BUCKET}", config=config, **options)
        self._filer_port = free_port()

    def objects(self) -> list[str]:
        return [each["path"] for each in obstore.list(self.bucket).collect()]

    def _initialise(self) -> None:
        (self.folder / "data").mkdir()

    def _command(self) -> list[str]:
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        options = ports | {"s3.port": self.port, "filer.port": self._filer_port, "s3.port.iceberg": 0, "ip": HOST_IP}
        options |= {f"{part}.localSocket": self.folder / part for part in ("filer", "s3")}
        options |= {"dir": self.folder / "data", "master.telemetry": "false", "master.peers": "none", "volume.max": 20}
        return [
            program("weed", TOOLS / "bin"),
            "server",
            "-s3",
            *(f"-{name}={value}" for name, value in options.items()),
        ]

    def _answers(self) -> bool:
        try:
            requests.post(f"http://{HOST_IP}:{self._filer_port}/buckets/{_BUCKET}/", timeout=5)
            self.bucket.put("probe", b"x" * 100_000)
            self.bucket.delete("probe")
        except (requests.RequestException, BaseError, FileNotFoundError):
            return False
        return True
