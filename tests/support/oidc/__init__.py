"""A real OpenID provider, over TLS. `python -m tests.support.oidc` installs it, which needs Node.js and a network."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any, Self

import pytest
import trustme

from tests.support.machine import HOST_IP, TOOLS, free_port, program, run

CLIENT, OTHER_CLIENT, SECRET = "dagwright", "another-program", "a secret of the tests"
_HERE, _INSTALLED = Path(__file__).parent, TOOLS / "oidc"


def install() -> None:
    lock = _INSTALLED / "package-lock.json"
    if not ((_INSTALLED / "node_modules").exists() and lock.read_bytes() == (_HERE / lock.name).read_bytes()):
        shutil.copytree(_HERE, _INSTALLED, dirs_exist_ok=True)
        run("npm", "ci", "--prefix", _INSTALLED, "--ignore-scripts", "--no-audit", "--no-fund")


class OidcProvider:
    def __init__(self, folder: Path, *server_urls: str) -> None:
        self.issuer, self.ca_file = f"https://{HOST_IP}:{free_port()}", folder / "provider-ca.crt"
        self._accounts: dict[str, Any] = {}
        self._file, self._redirects = folder / "accounts.json", [f"{url}/auth/callback" for url in server_urls]

    def set_account(self, name: str, **claims: Any) -> None:
        """Besides claims it takes `seconds` for an ID token's life, `renewable` and `bareIdToken`."""
        self._accounts[name] = {"email": f"{name}@example.com", "email_verified": True, **claims}
        self._file.write_text(json.dumps(self._accounts))

    def remove_account(self, name: str) -> None:
        del self._accounts[name]
        self._file.write_text(json.dumps(self._accounts))

    def __enter__(self) -> Self:
        node = program("node")
        if not (_INSTALLED / "node_modules").exists():
            pytest.skip("needs the OpenID provider, which `python -m tests.support.oidc` installs")
        (authority := trustme.CA()).cert_pem.write_to_path(self.ca_file)
        client = {"client_secret": SECRET, "redirect_uris": self._redirects}
        client["grant_types"] = ["authorization_code", "refresh_token"]
        settings = {
            "issuer": self.issuer,
            "pem": authority.issue_cert(HOST_IP).private_key_and_cert_chain_pem.bytes().decode(),
            "clients": [client | {"client_id": name} for name in (CLIENT, OTHER_CLIENT)],
            "accountsFile": str(self._file),
        }
        # From beside its packages, where `import` finds them.
        command = [node, "--input-type=module", "-", json.dumps(settings)]
        with (_HERE / "provider.js").open() as source:
            self._process = subprocess.Popen(command, cwd=_INSTALLED, stdin=source, stdout=subprocess.PIPE, text=True)
        assert self._process.stdout
        assert "ready\n" in iter(self._process.stdout.readline, ""), "the provider has ended"
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
