"""The operator's own authority, and what crosses the network in the clear."""

import base64
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
import requests

from dagwright.server.certificates import Authority
from tests.support.machine import HOST_IP, eventually, run


@pytest.fixture
def wire(stopped_operator):
    """Sends pods to the operator through a relay, and gives all the bytes that pass it."""
    seen = bytearray()

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                seen.extend(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection((HOST_IP, stopped_operator.port)) as upstream:
                threading.Thread(target=copy, args=(upstream, self.request), daemon=True).start()
                copy(self.request, upstream)

    with ThreadingTCPServer((HOST_IP, 0), Relay) as server:
        server.daemon_threads = True
        stopped_operator.api_url = f"http://{HOST_IP}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield seen
        server.shutdown()


def stored_authority(operator):
    data = operator.kube.within(operator.own_namespace).get("Secret", f"{operator.name}-authority")["data"]
    return Authority.from_pem(*(base64.b64decode(data[name]) for name in ("ca.key", "ca.crt")))


def test_a_python_task_shows_nothing_on_the_network_and_a_script_still_reaches_the_task_api(stopped_operator, wire):
    kube = stopped_operator.start().kube
    source = "def main(ti): ti.xcom_push('private', 'card-4111'); return ti.xcom_pull(key='private')[:0] + 'shared'"
    script = """
    auth="Authorization: Bearer $(cat "$DAG_TOKEN_FILE")"
    test "$(wget -qO- --header "$auth" "$DAG_API/tasks/python/xcoms/return_value")" = '"shared"'
    """
    second = {"name": "script", "dependsOn": ["python"], "image": "busybox:1.36", "script": script}
    kube.dag("both", {"name": "python", "python": {"source": source}}, second)

    assert kube.finished(kube.trigger("both"))["counts"] == {"success": 2}
    assert b'"shared"' in wire and len(wire) > 50_000
    assert b"card-4111" not in wire and b"dagwright/runtime" not in wire and b"/runtime/" not in wire


def test_an_old_authority_is_renewed_and_still_trusted_and_plain_http_can_be_refused(stopped_operator, pythons):
    operator, now = stopped_operator, datetime.now(UTC)
    old = Authority.create(now - timedelta(days=3000))
    data = {"ca.crt": old.certificate_pem, "ca.key": old.key_pem}
    secret = {"kind": "Secret", "metadata": {"name": f"{operator.name}-authority"}, "stringData": data}
    operator.kube.within(operator.own_namespace).create(secret)
    operator.args = ["--tls=required"]
    operator.start(wait=False)

    (file := operator.folder / "old.crt").write_text(old.certificate_pem)
    url = operator.url.replace("http:", "https:") + "/healthz"
    # The newest Python checks certificates strictly.
    context = f"ssl.create_default_context(cafile='{file}')"
    fetch = f"import ssl, urllib.request; urllib.request.urlopen('{url}', context={context})"
    eventually(lambda: run(pythons[1], "-c", fetch, check=False).returncode == 0, lambda: operator.log, every=1)

    assert stored_authority(operator).certificate.not_valid_after_utc > now + timedelta(days=3600)
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{operator.url}/healthz", timeout=30)
