"""The command, and what the server answers to plain requests."""

import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import psutil
import pytest
import requests

from tests.support.machine import eventually
from tests.ui.launching import launched


def get(address, **headers):
    return requests.get(address, headers={name.replace("_", "-"): value for name, value in headers.items()}, timeout=30)


def test_it_listens_on_loopback_alone(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


@pytest.mark.parametrize("path", ["/", "/runs", "/static/theme.css", f"/{'x' * 22}/", "/%ff/"])
def test_without_the_secret_there_is_nothing(ui, path):
    answer = get(f"http://{urlsplit(ui).netloc}{path}")
    assert answer.status_code == 403
    assert urlsplit(ui).path.strip("/") not in f"{answer.text}{answer.headers}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "script"}, 403),
        ({"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}, 200),
    ],
)
def test_headers_that_name_another_site_are_refused(ui, headers, status):
    assert get(ui, **headers).status_code == status


def test_an_action_must_say_where_it_comes_from(ui):
    assert requests.post(f"{ui}run/act?run=bad", data={"do": "retry"}, timeout=30).status_code == 403


@pytest.mark.parametrize(
    ("path", "status", "text"),
    [
        ("?search=sal", 200, "sales"),
        ("runs?phase=Failed&dag=sales", 200, "bad"),
        ("run/timeline?run=bad", 200, "Longest queued"),
        ("run/tasks?run=wide&offset=100", 200, "101 to 200 of 300"),
        ("run/xcoms?run=good&key=token", 200, "Sensitive, never shown"),
        ("xcom?run=good&task=extract&key=return_value", 200, str(2**63 + 1)),
        ("task?run=busy&task=report", 200, "Waiting for load"),
        ("task?run=good&task=convert", 200, "convert[0]"),
        ("pools", 200, "Local history keeps no pools"),
        ("elsewhere", 404, "no such page"),
        ("run?run=nope", 404, "nope"),
        ("task?run=good&task=lod", 404, "Did you mean"),
        ("run", 400, "The address has no run"),
        ("run?run=%00", 400, "run"),
        ("runs?phase=Odd", 400, "must be one of"),
        ("runs?before=x", 400, "whole number"),
        (f"run/tasks?run=good&offset={'9' * 30}", 400, "whole number"),
    ],
)
def test_an_address_gives_its_page_or_says_what_is_wrong(ui, path, status, text):
    answer = get(ui + path)
    assert answer.status_code == status
    assert text in answer.text.partition("<main")[2]
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_the_browser_gets_a_new_secret_through_a_private_file(ui, home, tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}\n')
    browser.chmod(0o700)
    with launched("--local", DAGWRIGHT_HOME=str(home), BROWSER=str(browser)) as second:
        argument = eventually(lambda: told.exists() and told.read_text().strip())
        file = Path(url2pathname(argument.removeprefix("file://")))
        assert second.address in file.read_text()
        assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
        assert urlsplit(second.address).path != urlsplit(ui).path
    assert second.process.returncode == 0
    assert not file.exists()


def test_a_port_in_use_is_named(ui, home, monkeypatch):
    monkeypatch.setenv("DAGWRIGHT_HOME", str(home))
    command = [sys.executable, "-m", "dagwright", "ui", "--local", "--no-browser", f"--port={urlsplit(ui).port}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "Choose another port" in done.stderr
