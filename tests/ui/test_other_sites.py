"""A page from another local port tries to use the UI. It is even told the secret, which it could not learn."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect


@pytest.fixture
def other_site():
    """Its address, and the headers of every request that it gets."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><body>another site")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{site.server_port}/", heard
        site.shutdown()


SEND_FORM = """address => {
    const form = Object.assign(document.createElement("form"), {method: "post", action: address});
    for (const [name, value] of [["do", "retry"], ["seen", "uid:1"]])
        form.append(Object.assign(document.createElement("input"), {name, value}));
    document.body.appendChild(form).submit();
}"""
READ = "address => fetch(address).then(response => response.text(), () => 'blocked')"
LOAD = """([tag, address]) => new Promise(resolve => document.body.append(Object.assign(
    document.createElement(tag), {src: address, onload: () => resolve(true), onerror: () => resolve(false)})))"""


def test_it_cannot_read_or_embed(page, ui, other_site):
    page.goto(ui)
    assert "sales" in page.evaluate(READ, ui)
    assert page.evaluate(LOAD, ["img", f"{ui}static/logo.svg"])

    page.goto(other_site[0])
    assert page.evaluate(READ, ui) == "blocked"
    assert not page.evaluate(LOAD, ["img", f"{ui}static/logo.svg"])
    assert not page.evaluate(LOAD, ["script", f"{ui}static/theme.js"])
    page.evaluate(LOAD, ["iframe", ui])
    assert not page.frames[1].url.startswith(ui)


def test_it_cannot_act(page, ui, other_site):
    page.goto(other_site[0])
    page.evaluate(SEND_FORM, f"{ui}run/act?run=bad")
    expect(page.locator("body")).to_have_text("Only Dagwright's own pages may send this request.")

    # The same form from one of our pages gets as far as the client.
    page.goto(ui)
    page.evaluate(SEND_FORM, f"{ui}run/act?run=bad")
    expect(page.locator("#notice")).to_contain_text("Local history can only be read")


def test_it_learns_nothing_from_a_visit(page, ui, other_site):
    address, heard = other_site
    page.goto(ui)
    with page.expect_navigation():
        page.evaluate("address => { location.href = address }", address)
    assert (heard[0]["Cookie"], heard[0]["Referer"]) == (None, None)
