"""Secrets that top-level code reads. The compiler never has their values, and a manifest gets only references."""

import re
from collections.abc import Iterator
from typing import Any

from dagwright.core.names import digest
from dagwright.manifests.compiler.top_level.placeholders import Placeholder, issued
from dagwright.manifests.settings import SecretKey
from dagwright.sdk.declaring import DeclarationError

# Letters and digits only, so that quoting it for a URL or a shell leaves it as it is.
_MARK = re.compile(r"dagwrightsecret[0-9a-f]{10}")


class Hidden(Placeholder):
    subject: str
    source: SecretKey | None
    """The key of a Secret that has exactly this value, if there is one."""

    @classmethod
    def of(cls, subject: str, source: SecretKey | None, more_advice: str = "") -> "Hidden":
        self = cls.issue(
            f"dagwrightsecret{digest(subject)}",
            f"{subject} is a secret, which has a value only in a task's pod. Top-level code can pass it on, but cannot "
            f"look at it. Move this into a task{more_advice}",
        )
        self.subject, self.source = subject, source
        return self

    def __bool__(self) -> bool:
        """Files check that a secret is set. A pod does not start without it."""
        return True


def reference(source: SecretKey) -> dict[str, Any]:
    return {"secretKeyRef": {"name": source.secret, "key": source.key}}


def with_references(env: dict[str, Any]) -> dict[str, Any]:
    """Has the kubelet set each variable whose whole value is a secret."""
    found = {name: issued.get(str.__str__(value)) for name, value in env.items() if isinstance(value, str)}
    return env | {
        name: reference(each.source) for name, each in found.items() if isinstance(each, Hidden) and each.source
    }


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for part in value:
            yield from texts_in(part)
    elif isinstance(value, str):
        yield str.__str__(value)


def refuse_secrets(fields: dict[str, Any]) -> None:
    """Raises if a secret is left in a field of the manifest."""
    for field, value in fields.items() if issued else ():
        for text in texts_in(value):
            if (found := _MARK.search(text)) and isinstance(secret := issued.get(found[0]), Hidden):
                raise DeclarationError(
                    f"{secret.subject} is a secret, and would be written into the manifest's `{field}`. Read it inside "
                    "the task, or pass it as the whole value of one of the task's environment variables"
                )
