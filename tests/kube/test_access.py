"""Credentials over time, proxies, and kubeconfigs that cannot be used."""

import asyncio
import os
import time
from pathlib import Path

import pytest
import time_machine
import uvloop
import yaml
from yarl import URL

from dagwright.kube.access.proxies import proxy_for
from dagwright.kube.api import ApiError, connect
from tests.kube.homes import V1, Home
from tests.kube.servers import FRESH_TOKEN, Servers, base64_of, id_token

PATH = "/api/v1/namespaces/default/pods"


@pytest.fixture
async def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "conf/config"))
    monkeypatch.setenv("NO_PROXY", "*")
    async with Servers() as servers:
        servers.status = 200
        yield Home(tmp_path, servers)


def sent(home, field):
    return [each.get(field) for each in home.servers.asked]


def calls(home):
    return (home.folder / "conf/bin/calls").read_text().count("\n")


async def test_a_callers_impersonation_replaces_all_of_the_kubeconfigs(home):
    home.use({"token": "t", "as": "ann", "as-uid": "1", "as-groups": ["g"], "as-user-extra": {"k": ["v"]}})
    async with await connect() as api:
        await api.request("GET", PATH, headers={"Impersonate-User": "bob"})
        await api.request("GET", PATH)

    assert sent(home, "impersonation") == [["user: bob"], ["extra-k: v", "group: g", "uid: 1", "user: ann"]]


async def test_an_expired_certificate_is_renewed_once_for_all_threads_and_its_connection_is_left(home):
    home.use(home.plugin(home.certificate_status("first") | {"expirationTimestamp": "2100-01-01T00:00:00Z"}))

    async def as_kopf_does():
        async with api.new_session() as session, session.get(api.configuration.host + PATH):
            pass

    async with await connect() as api:
        await api.request("GET", PATH)
        home.answer(home.certificate_status("second"))
        with time_machine.travel(5e9):
            requests = [api.request("GET", PATH) for _ in range(3)]
            await asyncio.gather(asyncio.to_thread(asyncio.run, as_kopf_does()), *requests)

    assert (sent(home, "certificate"), calls(home)) == (["first", *["second"] * 4], 2)


async def test_a_refused_token_is_renewed_and_nothing_is_sent_while_the_plugin_fails(home, monkeypatch):
    home.use(home.plugin({"token": "first"}))
    async with await connect() as api:
        home.servers.status = 401
        await api.retry_until_done("GET", PATH, accept=(401,))
        home.servers.status = 200
        monkeypatch.setenv("FAIL", "1")
        with pytest.raises(ApiError, match="failed with exit code 1") as raised:
            await api.request("GET", PATH)
        monkeypatch.delenv("FAIL")
        home.answer({"token": "second"})
        await api.request("GET", PATH)

    assert raised.value.transient
    assert sent(home, "authorization") == ["Bearer first", "Bearer second"]


async def test_a_token_file_is_read_again_each_minute_and_may_vanish(home):
    home.use({"tokenFile": (file := home.write("token", "first"))})
    async with await connect() as api:
        for minutes, change in enumerate([lambda: home.write("token", "second"), Path(file).unlink], 1):
            change()
            with time_machine.travel(time.time() + 61 * minutes):
                await api.request("GET", PATH)

    assert sent(home, "authorization") == ["Bearer second"] * 2


async def test_oidc_takes_up_what_kubectl_has_saved_and_changes_only_the_tokens(home):
    home.use(home.oidc(id_token=(old := id_token("old", time.time() + 100)), refresh_token="spent"))
    file = Path(os.environ["KUBECONFIG"])
    async with await connect() as api:
        await api.request("GET", PATH)
        file.write_text(file.read_text().replace("spent", "first") + "unknown: ['y', '1e3']\n")
        expected = yaml.safe_load(file.read_text().replace("first", "second").replace(old, FRESH_TOKEN))
        with time_machine.travel(time.time() + 200):
            await api.request("GET", PATH)

    assert sent(home, "authorization") == [f"Bearer {old}", f"Bearer {FRESH_TOKEN}"]
    assert yaml.safe_load(file.read_text()) == expected
    assert "['y', '1e3']" in file.read_text()


async def test_oidc_goes_on_if_the_kubeconfig_is_locked(home, caplog):
    home.use(home.oidc(refresh_token="first"))
    lock = home.write("conf/config.lock", "")
    async with await connect() as api:
        await api.request("GET", PATH)

    assert sent(home, "authorization") == [f"Bearer {FRESH_TOKEN}"]
    assert "could not be saved" in caplog.text
    assert Path(lock).exists()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_the_operators_event_loop_goes_through_a_proxy(home, scheme):
    home.use({"token": "t"}, home.cluster("named", proxy_url=home.servers.proxy(scheme), tls_server_name="inner.test"))

    async def ask():
        async with await connect() as api:
            await api.request("GET", PATH)

    await asyncio.to_thread(uvloop.run, ask())
    assert sent(home, "proxy") == [scheme]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_refuses_is_named_without_its_password(home, scheme):
    home.use({"token": "t"}, home.cluster(proxy_url=home.servers.proxy(scheme, "proxy:hunter2")))
    async with await connect() as api:
        with pytest.raises(ApiError, match=f"through the proxy {scheme}://") as raised:
            await api.request("GET", PATH)

    assert "hunter2" not in raised.value.message


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost 127.0.0.2 [::1]", "a.test 10.0.0.1"),
        ("*", "a.test 10.0.0.1", ""),
        (" A.test ,,", "a.test b.a.test", "ba.test"),
        (".a.test,*.b.test", "x.a.test x.b.test", "a.test b.test"),
        ("a.test:443,10.0.0.1:6443", "a.test 10.0.0.1:6443", "a.test:6443 10.0.0.1"),
        ("10.1.0.0/16,fd00::/8,0.1,bad/rule", "10.1.2.3 [fd00::1]", "10.2.0.1 a.test"),
        ("fd00::1,[fd00::2]:443", "[fd00:0::1]:1 [fd00::2]", "[fd00::2]:1"),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, no_proxy, direct, proxied):
    for name, value in {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    hosts = [*direct.split(), *proxied.split()]
    assert [host for host in hosts if proxy_for(URL(f"https://{host}"))] == proxied.split()


async def test_what_cannot_be_used_is_refused_with_its_cause_and_no_secret(home):
    def cluster(**fields):
        return home.config({"token": "hunter2"}, home.cluster(**fields))

    async def check(content, cause):
        home.write("conf/config", content)
        with pytest.raises(ApiError, match=cause) as raised:
            await connect()
        assert "hunter2" not in raised.value.message

    junk = base64_of(b"hunter2")
    for content, cause in [
        ("", "no current-context"),
        ("users:\n- user: {token: hunter2: x}", "config:2: "),
        (b"\xff\0", "not a text file"),
        ("[hunter2]", "must be a mapping"),
        ("users: [{name: a}, {name: a}]", 'two users are named "a"'),
        (cluster() | {"clusters": []}, "which has no server"),
        (cluster() | {"users": []}, 'no user "x"'),
        (cluster(server="ftp://a.test"), "not an http or https URL"),
        (cluster(proxy_url="socks4://a:hunter2@a.test"), "proxy-url must be"),
        (cluster(certificate_authority="ca"), "both certificate-authority and"),
        (cluster(certificate_authority_data=junk), "not a certificate"),
        (cluster(insecure_skip_tls_verify=True), "insecure-skip-tls-verify"),
        (home.config({}), "has no credentials"),
        (home.config({"token": ["hunter2"]}), r"users\.0\.user\.token"),
        (home.config({"token": "hunter2\nx"}), "line break"),
        (home.config({"token": "t", "as": "a\nb"}), "line break"),
        (home.config({"token": "hunter2", "username": "a"}), "both a token and a username"),
        (home.config({"tokenFile": "gone"}), "conf/gone: No such file"),
        (home.config({"client-certificate-data": junk}), "needs a client-key"),
        (home.config({"client-certificate-data": junk, "client-key-data": junk}), "cannot be used"),
        (home.config({"auth-provider": {"name": "gcp"}}), "Use an exec plugin"),
        (home.config(home.oidc(id_token="hunter2")), "not a JWT"),
        (home.config(home.oidc()), "no refresh-token"),
        (home.config(home.oidc(refresh_token="hunter2")), "the answer was 400"),
        (home.config(home.plugin({}, interactiveMode=None)), "interactiveMode must be"),
        (home.config(home.plugin({}, apiVersion=f"{V1}alpha1")), "apiVersion must be"),
        (home.config(home.plugin({}, command="echo", args=["hunter2"])), "printed no JSON"),
    ]:
        await check(content, cause)
    for status, fields, cause in [
        (None, {}, "status: Field required"),
        ({}, {}, "neither a token nor a certificate"),
        ({"clientKeyData": "hunter2"}, {}, "only one of"),
        ({"token": "hunter2"}, {"apiVersion": f"{V1}beta1"}, "but exec.apiVersion is"),
    ]:
        await check(home.config(home.plugin(status, **fields)), cause)
    assert home.servers.asked == []
