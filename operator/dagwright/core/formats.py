"""The formats of JSON Schema that jsonschema checks only with further packages. Each check takes linear time."""

import re
from collections.abc import Callable
from ipaddress import IPv6Address


def _run_of(more: str) -> str:
    return rf"(?:[\w.~!$&'()*+,;={more}-]|%[0-9a-f]{{2}})*+"


_HOST = rf"\[(?:(?P<ipv6>[0-9a-f:.]++)|v[0-9a-f]++\.[\w.~!$&'()*+,;=:-]++)\]|{_run_of('')}"
_AUTHORITY = rf"//(?:{_run_of(':')}@)?(?:{_HOST})(?::\d*+)?(?=[/?#]|\Z)"
_REST = _run_of(":@/?")
_URI = re.compile(rf"[a-z][a-z0-9+.-]*+:(?:{_AUTHORITY}|(?!//)){_REST}(?:#{_REST})?", re.ASCII | re.IGNORECASE)

# Only the last number may have a fraction.
_NUMBER = r"\d++(?:[.,]\d++(?=.\Z))?"
_DATE, _TIME = ("".join(f"(?:{_NUMBER}{unit})?" for unit in units) for units in ("YMD", "HMS"))
_DURATION = re.compile(rf"P(?=.)(?:{_NUMBER}W|{_DATE}(?:T(?=.){_TIME})?)", re.ASCII)


def _is_uri(value: object) -> bool:
    """By RFC 3986, so with a scheme. Raises ValueError for a wrong IPv6 address."""
    if not isinstance(value, str):
        return True
    if (found := _URI.fullmatch(value)) and found["ipv6"]:
        IPv6Address(found["ipv6"])
    return found is not None


def _is_duration(value: object) -> bool:
    """By ISO 8601, as in `PT1H30M`."""
    return not isinstance(value, str) or _DURATION.fullmatch(value) is not None


# A format says nothing of a value that is no text.
FORMATS: dict[str, Callable[[object], bool]] = {"uri": _is_uri, "duration": _is_duration}
