"""Sends a message through Apprise, to a mail server, a chat or a pager."""

import logging
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apprise

from dagwright.sender.addresses import scheme_of
from dagwright.sender.causes import UndeliveredError, cause_in

_INVALID = "the recipient is not a valid address"
_INVALID_IN_SECRET = "a recipient in the Secret is not a valid address"
# These render Markdown in what Apprise sends them as text.
_ALWAYS_MARKDOWN = r"(discord|guilded|fluxers?|mmosts?|revolt|zulip)://|https://discord(app)?\.com/"
# The ways in which Apprise's plugins log that they leave a recipient out.
_DROPS_RECIPIENT = r"(Dropped|Dropping|Ignored|Ignoring) invalid (?!XML)|Dropped (non-|WhatsApp )"


def notify(address: str, letter: dict[str, Any]) -> None:
    to, text, lines = letter["body"].get("to", []), letter["body"]["message"], []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines.append((record.levelno, record.getMessage()))

    logger = logging.getLogger("apprise")
    logger.handlers, logger.propagate = [Collector()], False
    logger.setLevel(logging.DEBUG)
    services, is_mail = apprise.Apprise(), address.startswith("mailto")
    valid = _mailboxes(address, to) if is_mail else dict(enumerate(to))
    if not services.add(service_of(_with_recipients(address, list(valid.values())))):
        if any("~From~" in line for _, line in lines):
            raise UndeliveredError("the mail has no valid sender. Set `from` in `uri`, or `from_email` in `extra`")
        raise UndeliveredError("Apprise cannot use the address in the Secret's `uri`")
    # Apprise leaves out what it takes for no recipient, and sends to a default one if none is left.
    dropped = {word for _, line in lines if re.match(_DROPS_RECIPIENT, line) for word in re.split(r"[\s()'\"]", line)}
    valid = {index: each for index, each in valid.items() if each not in dropped}
    if to and not valid:
        raise UndeliveredError(_INVALID)
    title = letter["title"]
    if not is_mail:
        text = as_plain_text(text.removeprefix(f"{title}.\n"), address)
    if not services.notify(text, title, letter["type"], body_format="text"):
        sent = {line.removeprefix("Sent Email to ") for _, line in lines if line.startswith("Sent Email to ")}
        cause = cause_in(line for level, line in lines if level > logging.INFO or "Exception" in line)
        if any("no Email recipients" in line for _, line in lines):
            cause = _INVALID_IN_SECRET
        reached = [index for index, each in valid.items() if each in sent]
        raise UndeliveredError(
            cause, reached, is_final=bool(sent) and len(reached) == len(to) and "answered 5" in cause
        )
    if len(valid) < len(to):
        raise UndeliveredError(_INVALID, list(valid))
    if dropped:
        raise UndeliveredError(_INVALID_IN_SECRET, is_final=True)


def _mailboxes(address: str, to: list[str]) -> dict[int, str]:
    """The valid addresses in `to`, by their indexes. With no recipient at all, Apprise would write to the sender."""
    plugin, parse = import_module("apprise.plugins.email").NotifyEmail, import_module("apprise.utils.parse")
    if not to and (parts := plugin.parse_url(address)) and not parse.parse_emails(parts["targets"]):
        raise UndeliveredError("the mail has no recipient. Set `to`")
    parsed = (len(parse.parse_emails(each)) == 1 and parse.is_email(each) for each in to)
    return {index: each["full_email"] for index, each in enumerate(parsed) if isinstance(each, dict)}


def service_of(address: str) -> Any:
    """Apprise's plugin for the address, or else the address for Apprise to look up."""
    scheme = scheme_of(address) or ""
    if (plugin := plugin_for(scheme)) and plugin.enabled:
        parse = plugin.parse_url if address.lower().startswith(f"{scheme}://") else plugin.parse_native_url
        with suppress(Exception):
            return plugin(**parse(address.replace("/#", "/%23")))
    return address


def plugin_for(scheme: str) -> Any:
    """Apprise would import its hundreds of plugins to find one. This imports only those that declare the scheme."""
    folder = Path(import_module("apprise.plugins").__path__[0])
    declares = re.compile(rb'protocol = (\([^)]*)?"%b"' % re.escape(scheme).encode())
    likely = "email" if scheme.startswith("mailto") else scheme[:4]
    for path in sorted(folder.iterdir(), key=lambda path: not path.name.startswith(likely)):
        sources = [path] if path.suffix == ".py" else path.glob("*.py")
        if any(declares.search(source.read_bytes()) for source in sources):
            for name, plugin in vars(import_module(f"apprise.plugins.{path.stem}")).items():
                if name.startswith("Notify") and hasattr(plugin, "schemas") and scheme in plugin.schemas(plugin):
                    return plugin
    return None


def as_plain_text(text: str, address: str) -> str:
    """Apprise escapes markup where it knows of it. An invisible space breaks mentions and disguised links anywhere."""
    if re.match(_ALWAYS_MARKDOWN, address) and "format=markdown" not in address:
        text = re.sub(r"(?m)[\\*_~`|]|^[#>]", r"\\\g<0>", text)
    return re.sub(r"(?<!\w)@(?=\S)|@(?=everyone|here)|<(?=[!@#]|\w+:)|\](?=\()", "\\g<0>\u200b", text)


def _with_recipients(address: str, to: list[str]) -> str:
    if not to:
        return address
    start, _, query = address.partition("?")
    options = [each for each in query.split("&") if each and not each.startswith("to=")]
    return f"{start}?{'&'.join([*options, 'to=' + quote(','.join(to), safe='')])}"
