"""The real provider packages, which `make` installs beside the tests' own, and servers for them to talk to."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.providers.commands import PACKAGES, WITH_AIRFLOW, environment
from tests.runtime.runs import secret
from tests.runtime.services import Call, Service
from tests.support.machine import HOST_IP
from tests.support.receivers import SmtpReceiver

# `make test-providers` runs these. They need packages that take minutes to install.
collect_ignore = [] if WITH_AIRFLOW else ["test_google.py", "test_cosmos.py"]


@pytest.fixture(scope="session")
def packages() -> Path:
    if not PACKAGES.is_dir():
        pytest.skip(f"needs the provider packages: make .venv/{PACKAGES.parent.name}.packages")
    return PACKAGES


@dataclass
class Servers:
    web: Service
    mail: SmtpReceiver
    remote: Path
    """The SSH server's folder."""
    s3: str
    password: str
    secrets: list[dict]


def _answer(call: Call) -> object:
    return {"ok": True, "path": call.path, "authorization": call.headers["Authorization"]}


@pytest.fixture(scope="module")
def servers(packages, tmp_path_factory):
    remote, password = tmp_path_factory.mktemp("remote"), secrets.token_hex(8)
    command = [sys.executable, "-P", Path(__file__).with_name("servers.py"), HOST_IP, password, os.fspath(remote)]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE))
        stack.callback(process.kill)
        web, mail = stack.enter_context(Service(_answer)), stack.enter_context(SmtpReceiver(HOST_IP))
        ports = json.loads(process.stdout.readline())
        s3 = f"http://{HOST_IP}:{ports['s3']}"
        plain_mail = {"disable_ssl": True, "disable_tls": True, "from_email": "dag@example.com"}
        ssh = f"test:{password}@{HOST_IP}:{ports['ssh']}?no_host_key_check=true&look_for_keys=false&allow_agent=false"
        known = [
            secret("api", type="http", host=HOST_IP, port=str(web.server_port), login="me", password="opensesame"),
            secret("lake", type="aws", login="key", password=password, extra=json.dumps({"endpoint_url": s3})),
            secret("chat", type="slack", password="xoxb-not-real", extra=json.dumps({"base_url": f"{web.url}/slack/"})),
            secret("hook", type="slackwebhook", password=f"{web.url}/webhook"),
            secret("mail", type="smtp", host=HOST_IP, port=str(mail.port), extra=json.dumps(plain_mail)),
            secret("box", uri=f"ssh://{ssh}"),
            secret("drop", uri=f"sftp://{ssh}"),
        ]
        yield Servers(web, mail, remote, s3, password, known)
