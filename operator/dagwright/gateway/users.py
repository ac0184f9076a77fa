"""Who is asking."""

from dataclasses import dataclass
from typing import Self

from dagwright.kube.objects import Object


@dataclass(frozen=True)
class User:
    """As RBAC and the cluster's other authorizers know a user."""

    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def of_review(cls, found: Object) -> Self:
        extra = tuple((key, tuple(values)) for key, values in found.get("extra", {}).items())
        return cls(found["username"], tuple(found.get("groups", ())), found.get("uid", ""), extra)

    def for_review(self) -> Object:
        return {"username": self.name, "groups": self.groups, "uid": self.uid, "extra": dict(self.extra)}
