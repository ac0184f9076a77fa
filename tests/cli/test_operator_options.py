"""What `dagwright operator` makes of the addresses that it is given."""

import pytest
from click.testing import CliRunner

from dagwright.cli import operator
from dagwright.cli.main import main


@pytest.fixture
def options(monkeypatch, tmp_path):
    async def operate(options):
        given.append(options)

    def options(*words):
        result = CliRunner().invoke(main, ["operator", *words], env={"DAGWRIGHT_HOME": str(tmp_path)})
        assert result.exit_code == 0, result.output
        return given[-1]

    given = []
    monkeypatch.setattr(operator, "operate", operate)
    monkeypatch.setattr(operator, "log_as_json", lambda: None)
    return options


@pytest.mark.parametrize(("listen", "host"), [(":81", None), ("10.0.0.1:81", "10.0.0.1"), ("[fd00::1]:81", "fd00::1")])
def test_no_host_means_every_address(options, listen, host):
    given = options(f"--listen={listen}")
    assert (given.host, given.port) == (host, 81)


@pytest.mark.parametrize(
    ("address", "in_url"),
    [("10.0.0.1", "10.0.0.1"), ("fd00:1::a", "[fd00:1::a]"), ("[::1]", "[::1]"), ("face", "face")],
)
def test_the_address_of_a_pod_makes_a_url_in_either_family(options, address, in_url):
    assert options(f"--peer-url=http://{address}:8080").peer_url == f"https://{in_url}:8080"


@pytest.mark.parametrize(
    ("words", "mode", "schemes"),
    [
        ([], "mixed", ["http", "https"]),
        (["--tls-dir=."], "required", ["https", "https"]),
        (["--tls-dir=.", "--tls=mixed"], "mixed", ["http", "https"]),
        (["--api-url=https://proxy.example"], "disabled", ["https", "http"]),
    ],
)
def test_tls_is_on_unless_a_proxy_provides_it(options, words, mode, schemes):
    given = options(*words)
    assert (given.tls, [url.partition(":")[0] for url in (given.api_url, given.peer_url)]) == (mode, schemes)
