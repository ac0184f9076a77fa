"""Tells templates from plain text, in the same way for the compiler, the operator and a task's pod."""

import re

# `${#name}` is the shell's length of a variable, and starts no Jinja comment.
_TAG = re.compile(r"\{[{%]|(?<!\$)\{#")


def is_template(value: object) -> bool:
    return isinstance(value, str) and _TAG.search(value) is not None
