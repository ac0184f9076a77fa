"""What kubectl makes of a YAML value that is written without quotes.

It follows neither YAML 1.1 nor 1.2: `y` and `off` are booleans, `0644` is octal and `1e3` is a number, while `12:30`
and dates stay text. On the way to JSON, `1.0` becomes `1`.
"""

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (("y yes on true", True), ("n no off false", False), ("~ null", None))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
}
_WORDS[""] = None
_WORDS |= {sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")}
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)

_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-0123456789" and not _FRACTION.fullmatch(text):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # A whole number past 64 bits stays as it is, for the models to refuse: the cluster would round it.
        if digits.lstrip("+-").isdigit():
            return int(digits.lstrip("+-0") or "0") * (-1 if number < 0 else 1)
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def spell(value: Scalar) -> str:
    """How JSON writes the value, and so how it reads as a key or in an environment variable."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)
