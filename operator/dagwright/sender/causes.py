"""Why a message has not arrived, in words that quote neither the address nor the receiver."""

import re
from collections.abc import Iterable

TIMEOUT = "the receiver did not answer in time"
_CAUSES = {
    r"timed out|timeout": TIMEOUT,
    r"certificate": "the receiver's TLS certificate is not trusted",
    r"starttls extension not supported": "the mail server has no STARTTLS. Check its port, or turn TLS off",
    r"\bssl|\btls\b|starttls": "TLS with the receiver failed",
    r"connection refused": "the receiver refused the connection",
    r"name or service|name resolution|no address associated|nodename": "the receiver's host name was not found",
    r"unreachable|no route": "there is no route to the receiver",
    r"reset by peer|closed|disconnected": "the receiver closed the connection",
}
_MAIL_ADVICE = {"530": ". It needs a login or TLS", "535": ". Check the login and the password"}


class UndeliveredError(Exception):
    def __init__(self, cause: str, reached: list[int] | None = None, is_final: bool = False) -> None:
        """`reached` has the indexes in `to` that got the message. `is_final` means that a retry would not help."""
        self.cause, self.reached = cause, None if is_final else reached or []


def cause_in(lines: Iterable[str]) -> str:
    """`lines` are a library's log, or the text of its exception."""
    text = "\n".join(lines)
    if status := re.search(r"(?:error=|refused: |: \()([3-5][0-9][0-9])\b", text):
        is_http = status[0].startswith("error=")
        return f"the receiver answered {status[1]}{'' if is_http else _MAIL_ADVICE.get(status[1], '')}"
    found = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, text, re.IGNORECASE))
    return next(found, "the message could not be sent. Check the address in the Secret's `uri`")
