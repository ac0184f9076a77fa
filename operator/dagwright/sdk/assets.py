"""Assets: names for data, which tasks update and schedules wait for."""

from __future__ import annotations

from typing import Any

from dagwright.sdk.declaring import DeclarationError, refuse


class _Combinable:
    def __or__(self, other: _Combinable) -> AssetAny:
        return AssetAny(self, other)

    def __and__(self, other: _Combinable) -> AssetAll:
        return AssetAll(self, other)


class Asset(_Combinable):
    """It is known by its name, or by its URI if it has no name."""

    def __init__(
        self,
        name: str | None = None,
        uri: str | None = None,
        *,
        group: str | None = None,
        extra: dict[str, Any] | None = None,
        watchers: object = None,
    ) -> None:
        refuse("Asset", {"watchers": (watchers, "Update the asset from a sensor with outlets=[...]")})
        known_as = name or uri
        if not known_as:
            raise DeclarationError("an Asset needs a name or a uri")
        self.name = known_as
        self.uri = uri or known_as
        self.extra = extra or {}

    @classmethod
    def ref(cls, *, name: str | None = None, uri: str | None = None) -> Asset:
        return cls(name, uri)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Asset({self.name!r})"


class AssetCondition(_Combinable):
    def __init__(self, *parts: _Combinable) -> None:
        self.parts: list[Asset | AssetCondition] = []
        for part in parts:
            if isinstance(part, type(self)):
                self.parts += part.parts
            elif isinstance(part, (Asset, AssetCondition)):
                self.parts.append(part)
            else:
                raise DeclarationError(f"{part!r} is not an Asset. Write Asset(NAME)")

    @property
    def assets(self) -> list[Asset]:
        return [each for part in self.parts for each in (part.assets if isinstance(part, AssetCondition) else [part])]


class AssetAll(AssetCondition):
    """Met once each of the assets has been updated."""


class AssetAny(AssetCondition):
    """Met when one of the assets is updated."""


class Metadata:
    """What a task's function yields to add to the `extra` of an update."""

    def __init__(self, asset: Asset | str, extra: dict[str, Any] | None = None, alias: object = None) -> None:
        refuse("Metadata", {"alias": (alias, "Name each asset in outlets=")})
        self.asset = asset
        self.extra = extra or {}
