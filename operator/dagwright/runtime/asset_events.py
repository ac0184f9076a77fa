"""`outlet_events` and `triggering_asset_events`: dicts whose keys may be given as an `Asset` or as its name."""

from __future__ import annotations

from types import SimpleNamespace

from dagwright.sdk.exceptions import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class AssetName(str):
    """An asset's name that also has an `Asset`'s `name` and `uri`, since Airflow's code expects assets as keys."""

    name = property(str.__str__)
    uri: str


class ByAsset(dict):  # type: ignore[type-arg]
    def __getitem__(self, asset: Any) -> Any:
        return super().__getitem__(_name(asset))

    def __contains__(self, asset: Any) -> bool:
        return super().__contains__(_name(asset))

    def get(self, asset: Any, default: Any = None) -> Any:
        return super().get(_name(asset), default)


def _name(asset: Any) -> str:
    return str(getattr(asset, "name", asset))


class TriggeringEvents(ByAsset):
    def __init__(self, events: dict[str, list[Any]], uris: dict[str, str]) -> None:
        for name, updates in events.items():
            key = AssetName(name)
            key.uri = uris.get(name, name)
            self[key] = updates

    def __missing__(self, name: str) -> list[Any]:
        return []


class OutletEvents(ByAsset):
    def __init__(self, outlets: Iterable[str]) -> None:
        super().__init__((name, SimpleNamespace(extra={})) for name in outlets)

    def __missing__(self, name: str) -> None:
        raise Refused("NoSuchOutlet", f"the task does not update the asset {name!r}. Add it to its outlets")

    @property
    def extras(self) -> dict[str, Any]:
        for name, event in self.items():
            if not isinstance(event.extra, dict) or not all(isinstance(key, str) for key in event.extra):
                raise Refused("InvalidValue", f"the extra of the asset {name!r} must be a dict whose keys are text")
        return {name: event.extra for name, event in self.items() if event.extra}
