"""Real kubectl and `dagwright trigger` reach the same server as the same user, or both send nothing.

Each row sets up a home and returns what the server must see, or a part of Dagwright's error.
"""

import asyncio
import json
import os
import pty
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.kube.homes import V1, Home
from tests.kube.servers import FRESH_TOKEN, HIDDEN_HOST, Servers, base64_of, id_token
from tests.support.machine import HOST_IP, program

# kubectl comes with the cluster's tools. No row talks to that cluster.
pytestmark = pytest.mark.cluster

ROWS = []
row = ROWS.append


def seen(token=None, server="a", namespace="default", **rest):
    return {"server": server, "namespace": namespace, **({"authorization": f"Bearer {token}"} if token else {}), **rest}


@row
def the_first_file_wins_with_whole_entries(home):
    first = home.config({"token": "first"})
    second = home.config({"token": "second", "as": "other"}, home.cluster("b"), namespace="second")
    third = home.config({"token": "third"}, home.cluster("b"), name="z")
    files = ["missing", "", home.write("empty", ""), *map(home.write, "123", (first, second, third))]
    home.env["KUBECONFIG"] = ":".join(files)
    home.write(".kube/config", third)
    return seen("first")


@row
def a_chosen_context_joins_files_and_each_has_its_own_relative_paths(home):
    certificate, key = home.servers.certificate("ann")
    for name, content in {"c/ca": home.authority, "u/crt": certificate, "key": key, "u/t": "from-file\n"}.items():
        home.write(name, content)
    cluster = {"server": home.servers.url("b") + "/k8s/c-1/", "certificate-authority": "ca"}
    user = {"client-certificate": "crt", "client-key": "../key", "token": "stale", "tokenFile": "./t", "exec": None}
    home.write("c/config", json.dumps({"clusters": [{"name": "far", "cluster": cluster}], "users": None}, indent="\t"))
    home.write("u/config", {"users": [{"name": "ann", "user": user}]})
    home.write("names", "contexts: [{name: 2026-03-01, context: {cluster: far, user: ann, namespace: team}}]")
    home.use({"token": "unused"})
    home.env["KUBECONFIG"] += ":c/config:u/config:names"
    home.options = ["--context", "2026-03-01"]
    return seen("from-file", "b/k8s/c-1", "team", certificate="ann")


@row
def impersonation_with_a_certificate_that_comes_before_a_plugin(home):
    certificate, key = map(base64_of, home.servers.certificate("admin"))
    user = {"client-certificate-data": certificate, "client-key-data": key, **home.plugin({"token": "unused"})}
    user |= {"as": "zoë", "as-uid": "7", "as-groups": ["g1", "g2"], "as-user-extra": {"x.io/a b%": ["1", "2"]}}
    home.write(".kube/config", home.config(user))
    home.env["KUBECONFIG"] = ""
    extra = ["extra-x.io%2fa%20b%25: 1", "extra-x.io%2fa%20b%25: 2"]
    return seen(certificate="admin", impersonation=[*extra, "group: g1", "group: g2", "uid: 7", "user: zoë"])


@row
def groups_without_a_user(home):
    home.use({"token": "admin", "as-groups": ["viewers"]})
    return "need `as`"


@row
def no_credentials_go_over_plain_http(home):
    home.use({"token": "secret", "as": "ann"}, home.cluster("plain"))
    return seen(server="plain", impersonation=["user: ann"])


@row
def a_pod_prefers_its_kubeconfig_but_lends_its_namespace(home):
    home.in_pod()
    home.write(".kube/config", home.config({"token": "own"}))
    return seen("own", namespace="of-pod")


@row
def a_pod_falls_back_to_its_service_account(home):
    home.in_pod()
    home.env |= {"KUBECONFIG": "missing", "POD_NAMESPACE": "from-env"}
    return seen("pod", "b", "from-env")


@row
def a_pod_takes_the_namespace_of_a_context_with_no_cluster(home):
    home.in_pod()
    home.write(
        ".kube/config", {"current-context": "x", "contexts": [{"name": "x", "context": {"namespace": "default"}}]}
    )
    return seen("pod", "b")


@row
def a_pod_does_not_fall_back_from_a_missing_context(home):
    home.in_pod()
    home.write(".kube/config", home.config({"token": "own"}) | {"current-context": "gone"})
    return 'there is no context "gone"'


@row
def https_proxy(home):
    home.use({"username": "ann", "password": "pw"}, home.cluster(home.servers.url("a", HIDDEN_HOST)))
    home.env |= {"HTTPS_PROXY": home.servers.proxy("http").removeprefix("http://"), "NO_PROXY": "pi.test,api.test:1"}
    home.env["https_proxy"] = home.servers.proxy("socks5")
    return seen(authorization=f"Basic {base64_of(b'ann:pw')}", proxy="http")


@row
def no_proxy_with_a_network_and_no_check_of_the_certificate(home):
    home.use({"token": "t"}, {"server": home.servers.url("named"), "insecure-skip-tls-verify": True})
    home.env |= {"HTTPS_PROXY": home.servers.proxy("http"), "no_proxy": f"other.test, {HOST_IP}/24"}
    return seen("t", "named")


@row
def an_http_proxy_url_overrides_the_environment(home):
    home.use({"token": "t"}, home.cluster("named", proxy_url=home.servers.proxy("http"), tls_server_name="inner.test"))
    home.env |= {"HTTPS_PROXY": home.servers.proxy("socks5"), "NO_PROXY": "*"}
    return seen("t", "named", proxy="http")


@row
def socks5_with_a_plugins_certificate_and_cluster_info(home):
    cluster = home.cluster(
        home.servers.url("named", HIDDEN_HOST),
        proxy_url=home.servers.proxy("socks5"),
        tls_server_name="inner.test",
        extensions=[{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x", "tries": 2}}],
    )
    home.use(home.plugin(home.certificate_status("ann") | {"token": "t"}, provideClusterInfo=True), cluster)
    return seen("t", "named", certificate="ann", proxy="socks5")


@row
def a_certificate_for_another_name(home):
    home.use({"token": "t"}, home.cluster("named"))
    return "certificate verify failed"


@row
def a_relative_plugin_prompts_on_a_terminal(home):
    env = [{"name": "GIVEN", "value": "own"}]
    home.use(home.plugin({"token": "TYPED"}, f"{V1}beta1", interactiveMode=None, args=["a", "$B"], env=env))
    home.env["GIVEN"], home.typed = "inherited", "1234"
    return seen("typed-1234")


@row
def a_plugin_on_the_path_that_may_not_prompt(home):
    status = {"token": "TYPED", "expirationTimestamp": "2999-01-01T00:00:00Z"}
    home.use(home.plugin(status, command="plugin", env=[{"name": "PATH", "value": "/nowhere"}]))
    home.env["PATH"], home.typed = f"{home.folder}/conf/bin:{home.env['PATH']}", "1234"
    return seen("typed-")


@row
def a_plugin_that_needs_a_terminal(home):
    home.use(home.plugin({"token": "t"}, interactiveMode="Always"))
    return "standard input is not a terminal"


@row
def a_failing_plugin(home):
    home.use(home.plugin({"token": "t"}, interactiveMode="IfAvailable"))
    home.env["FAIL"] = "7"
    return "failed with exit code 7"


@row
def a_missing_plugin(home):
    home.use(home.plugin({}, command="no-such-plugin", installHint="Get it from your administrator"))
    return "Get it from your administrator"


@row
def an_expired_oidc_token_is_renewed_and_saved(home):
    home.use(home.oidc(id_token=id_token("old", 1), refresh_token="first"))
    return seen(FRESH_TOKEN)


async def outcome(home, *command):
    """Gives what the servers saw, what the plugin was given, the users that are left, and standard error."""
    config, called = home.folder / "conf/config", home.folder / "conf/bin/called"
    original = config.read_bytes() if config.exists() else b""
    if home.is_pod:
        if os.geteuid():
            pytest.skip("needs root, to mount a ServiceAccount's files")
        command = ("unshare", "--mount", "sh", "-c", 'mount -n --bind run /var/run && exec "$@"', "-", *command)
    with ExitStack() as stack:
        stdin = asyncio.subprocess.DEVNULL
        if home.typed:
            keyboard, stdin = (stack.enter_context(os.fdopen(end, "wb", buffering=0)) for end in pty.openpty())
            keyboard.write(f"{home.typed}\n".encode())
        process = await asyncio.create_subprocess_exec(
            *command, *home.options, cwd=home.folder, env=home.env, stdin=stdin, stderr=asyncio.subprocess.PIPE
        )
        said = (await process.communicate())[1].decode()
    assert process.returncode, said
    asked, home.servers.asked = home.servers.asked, []
    given = json.loads(called.read_text()) if called.exists() else None
    called.unlink(missing_ok=True)
    users = yaml.safe_load(config.read_text())["users"] if original else None
    home.write("conf/config", original)
    distinct = [each for index, each in enumerate(asked) if each not in asked[:index]]
    return {"asked": distinct, "plugin": given, "prompted": "Your code?" in said, "users": users}, said


@pytest.mark.parametrize("set_up", ROWS, ids=lambda each: each.__name__)
async def test_both_reach_the_same_server_as_the_same_user(set_up, tmp_path):
    async with Servers() as servers:
        expected = set_up(home := Home(tmp_path, servers))
        theirs, kubectl_said = await outcome(home, program("kubectl"), "create", "configmap", "x")
        ours, said = await outcome(home, Path(sys.executable).with_name("dagwright"), "trigger", "x")

    assert theirs["asked"] == ([] if isinstance(expected, str) else [expected]), kubectl_said
    assert ours == theirs, said
    assert (expected if isinstance(expected, str) else "noted") in said
