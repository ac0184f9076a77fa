"""Reads a connection as an address, and tells Apprise's services from plain webhooks."""

import re
from urllib.parse import quote, urlencode, urlsplit

from dagwright.sdk.connections import Connection, keys_of
from dagwright.sender.causes import UndeliveredError

# The webhooks whose own https addresses go through Apprise, by its scheme. It would also claim any /hooks/TOKEN.
SERVICES = {
    "cliq": r"cliq\.zoho(cloud)?(\.\w+){1,2}",
    "discord": r"discord(app)?\.com",
    "firehydrant": r"signals\.firehydrant\.com",
    "flock": r"api\.flock\.com",
    "gchat": r"chat\.googleapis\.com",
    "ifttt": r"maker\.ifttt\.com",
    "incidentio": r"api\.incident\.io",
    "lark": r"open\.larksuite\.com",
    "ntfy": r"ntfy\.sh",
    "slack": r"hooks\.slack\.com",
    "spike": r"api\.spike\.sh",
    "squadcast": r"api\.(eu\.)?squadcast\.com",
    "victorops": r"alert\.victorops\.com",
    "webex": r"webexapis\.com|api\.ciscospark\.com",
    "wecombot": r"qyapi\.weixin\.qq\.com",
    "workflows": r".+\.logic\.azure\.\w+|.+\.(power|apps)platform(\.[\w-]+){1,3}",
    "xmatters": r".+\.xmatters\.com",
    "zoom": r"inbots\.zoom\.us",
}


def address_of(name: str) -> str:
    """The address of the connection with this name, in Apprise's form."""
    keys = keys_of(name)
    uri = (keys.pop("uri") or "").strip()
    has_options = re.match(r"(smtp|email)://.*[?&](from_email|disable_ssl|disable_tls|__extra__)=", uri)
    if has_options or uri.startswith("{") or any(keys.values()):
        try:
            connection = Connection.get(name)
            is_airflows = (
                has_options or "://" not in uri or uri.startswith("{") or "from_email" in connection.extra_dejson
            )
            is_mail = is_airflows and connection.conn_type in ("smtp", "email")
            uri = _mail_address(connection) if is_mail else connection.get_uri()
        except Exception:
            raise UndeliveredError("the Secret's keys make no address. Give it only `uri`") from None
    if "://" not in uri:
        raise UndeliveredError("the Secret needs a key `uri` with an address such as https://HOST/PATH")
    # Airflow's spellings.
    return re.sub(r"^https?://(?=https?://)", "", re.sub(r"^smtp(s?)://", r"mailto\1://", uri))


def _mail_address(connection: Connection) -> str:
    """Apprise's address for a connection of Airflow's SMTP provider."""
    from dagwright.sdk.mail_servers import MailServer

    server, extra = MailServer(connection), connection.extra_dejson
    options = {
        "smtp": server.host,  # Or Apprise would apply its own settings for a provider that it knows.
        "mode": server.mode,
        "verify": "yes" if server.verifies else "no",
        "from": server.sender,
    } | {name: extra[name] for name in ("to", "cc", "bcc", "reply") if name in extra}
    user = f"{quote(server.login, safe='')}:{quote(server.password, safe='')}@" if server.login else ""
    host = f"[{server.host}]" if ":" in server.host else server.host
    return f"mailto://{user}{host}:{server.port}?{urlencode(options, quote_via=quote)}"


def scheme_of(address: str) -> str | None:
    """Apprise's name for the receiver. None for a plain webhook."""
    if (scheme := address.partition("://")[0].lower()) not in ("http", "https"):
        return scheme
    return next((name for name, host in SERVICES.items() if re.fullmatch(host, urlsplit(address).hostname or "")), None)
