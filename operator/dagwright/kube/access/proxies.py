"""Chooses the proxy for a server by Go's rules, which differ from Python's in ports, networks and `localhost`."""

import os
import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import aiohttp
from yarl import URL

from dagwright.kube.access.errors import AccessError

_SOCKS = ("socks5", "socks5h")


def proxy_for(server: URL, proxy_url: str = "") -> URL | None:
    """A kubeconfig's `proxy-url` always applies. Otherwise the environment decides."""
    if proxy_url:
        return _parse("proxy-url", proxy_url)
    name = f"{server.scheme.upper()}_PROXY"
    if not (proxy := _variable(name)) or _is_exempt(server):
        return None
    return _parse(name, proxy if "://" in proxy else f"http://{proxy}")


def connection_options(proxy: URL | None, **connector_options: Any) -> dict[str, Any]:
    """The arguments for an aiohttp session that goes through this proxy."""
    if proxy and proxy.scheme in _SOCKS:
        from dagwright.kube.access.socks import SocksConnector  # Few need it, and it would slow every command's start.

        return {"connector": SocksConnector(proxy, **connector_options)}
    return {"connector": aiohttp.TCPConnector(**connector_options), "proxy": proxy}


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parse(source: str, text: str) -> URL:
    try:
        proxy = URL(text)
    except ValueError:
        proxy = URL()
    if proxy.scheme not in ("http", "https", *_SOCKS) or not proxy.host:
        # The value is not shown, since it may have a password.
        raise AccessError(f"{source} must be a URL that starts with http://, https:// or socks5://")
    return proxy


def _is_exempt(server: URL) -> bool:
    host = server.host or ""
    if host == "localhost" or ((address := _address(host)) and address.is_loopback):
        return True
    rules = (rule.strip().lower() for rule in _variable("NO_PROXY").split(","))
    return any(_matches(rule, host, server.port) for rule in rules if rule)


def _matches(rule: str, host: str, port: int | None) -> bool:
    """A rule is `*`, a network, or an address or domain with an optional port. `.domain` means only its subdomains."""
    address = _address(host)
    if rule == "*":
        return True
    if "/" in rule:
        try:
            return address is not None and address in ip_network(rule, strict=False)
        except ValueError:
            return False
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d*)", rule):
        if with_port[2] not in ("", str(port)):
            return False
        rule = with_port[1].strip("[]")
    if address:
        return address == _address(rule)
    domain = rule[1:] if rule.startswith("*.") else rule
    return host.endswith(domain) if domain.startswith(".") else f".{host}".endswith(f".{domain}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
