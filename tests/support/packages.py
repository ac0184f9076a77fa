"""Wheels, and a real package index that serves them."""

import io
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from zipfile import ZipFile

LOGIN = "reader:index-password"


def wheel(name: str, version: str, *requires: str) -> tuple[str, bytes]:
    """Its module has `VERSION`, and its script of the same name prints that."""
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        f"{name}.py": f"VERSION = {version!r}\ndef main(): print(VERSION)\n",
        f"{info}/METADATA": "\n".join([*metadata, *(f"Requires-Dist: {each}" for each in requires)]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"]))
    return f"{name}-{version}-py3-none-any.whl", content.getvalue()


class PackageIndex:
    """It wants the login that `url` has."""

    def __init__(self, *wheels: tuple[str, bytes], host: str = "127.0.0.1") -> None:
        pages = {f"/files/{file}": content for file, content in wheels}
        for file, _ in wheels:
            page = f"/simple/{file.partition('-')[0]}/"
            pages[page] = pages.get(page, b"<!DOCTYPE html>") + f'<a href="/files/{file}">{file}</a>'.encode()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                is_known = self.headers["Authorization"] == f"Basic {b64encode(LOGIN.encode()).decode()}"
                self.send_response_only(401 if not is_known else 200 if self.path in pages else 404)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(pages.get(self.path, b"") if is_known else b"")

        self._server = ThreadingHTTPServer((host, 0), Handler)
        self.address = f"{host}:{self._server.server_port}"
        self.url = f"http://{LOGIN}@{self.address}/simple"
        # Nothing of this machine's own settings of pip counts.
        self.env = {"PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": self.url, "PIP_EXTRA_INDEX_URL": ""}
        self.env |= {"PIP_TRUSTED_HOST": host, "PIP_NO_CACHE_DIR": "1", "PIP_FIND_LINKS": "", "no_proxy": host}

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
