"""`outlet_events`, `inlet_events` and `triggering_asset_events` of a Python task."""

from __future__ import annotations

from types import SimpleNamespace

from dagwright.runtime import values
from dagwright.runtime.inlet_events import ByAsset, InletEvents, key_of
from dagwright.runtime.instances import parse_time
from dagwright.runtime.stores import without_files
from dagwright.sdk.assets import ALIAS, Asset, AssetAlias
from dagwright.sdk.declaring import as_list
from dagwright.sdk.exceptions import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dagwright.runtime.api import Api
    from dagwright.runtime.context import Context


class AssetName(str):
    """An asset's name that also has an `Asset`'s `name` and `uri`, since Airflow's code expects assets as keys."""

    name = property(str.__str__)
    uri: str


class Event(SimpleNamespace):
    """One update. Its fields are also its items, as in a template."""

    requested_by = None

    def __init__(self, update: dict[str, Any], asset: Asset, zone: str) -> None:
        super().__init__(**update)
        self.asset = self.dataset = Asset(**update["asset"]) if "asset" in update else asset
        self.uri = self.asset.uri
        self.source_aliases = [AssetAlias(**alias) for alias in update.get("source_aliases", ())]
        self.timestamp, self.extra = parse_time(update["timestamp"], zone), values.decode(update["extra"])
        source = SimpleNamespace(dag_id=self.source_dag_id, run_id=self.source_run_id)
        self.source_dag_run = source if self.source_run_id else None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class _Keyed(dict, ByAsset):  # type: ignore[type-arg]
    def __getitem__(self, asset: Any) -> Any:
        return super().__getitem__(key_of(asset))


class TriggeringEvents(_Keyed):
    """Its keys are the names of assets. A URI or an alias finds the same updates."""

    def __init__(self, context: Context, by_asset: dict[str, list[dict[str, Any]]]) -> None:
        known = {asset.name: asset for asset in getattr(context["dag"], "scheduling_assets", ())}
        for name, updates in by_asset.items():
            events = [Event(each, known.get(name) or Asset(name), context.value("time_zone")) for each in updates]
            key = AssetName(name)
            key.uri = events[-1].uri
            self[key] = events

    def __missing__(self, key: str) -> list[Event]:
        events = (event for found in self.values() for event in found)
        return [event for event in events if key == event.uri or key in map(key_of, event.source_aliases)]

    def __contains__(self, asset: Any) -> bool:
        return bool(self[asset])

    def get(self, asset: Any, default: Any = None) -> Any:
        return self[asset] or default


def inlet_events(api: Api, context: Context) -> InletEvents:
    def read(asset: str, newest_first: bool, past: int | None) -> tuple[list[Any], int | None]:
        page = api.post("/runtime/asset-events", {"asset": asset, "newest_first": newest_first, "past": past})
        return [Event(each, Asset(asset), context.value("time_zone")) for each in page["events"]], page["next"]

    return InletEvents(read, lambda: as_list(getattr(context["task"], "inlets", None)))


class Outlet:
    def __init__(self) -> None:
        self.extra: dict[str, Any] = {}
        self.added: list[tuple[Asset, dict[str, Any]]] = []

    def add(self, asset: Asset | str, extra: dict[str, Any] | None = None) -> None:
        """Updates an asset through this alias."""
        self.added.append((Asset(asset) if isinstance(asset, str) else asset, extra or {}))


class OutletEvents(_Keyed):
    def __init__(self, outlets: list[str]) -> None:
        super().__init__((key, Outlet()) for key in outlets)
        self._written = outlets

    def __missing__(self, key: str) -> Outlet:
        return self.setdefault(key, Outlet())  # type: ignore[no-any-return]

    def __contains__(self, asset: Any) -> bool:
        return super().__contains__(key_of(asset))

    def get(self, asset: Any, default: Any = None) -> Any:
        return self[asset]

    def updates(self, task: Any) -> list[dict[str, Any]]:
        """For the report of the try's success. The operator of a DAG file may have changed its `outlets` by now."""
        is_declared = hasattr(task, "declaration")
        outlets = as_list(task.outlets) if is_declared else list(map(_as_outlet, self._written))
        assets = dict.fromkeys(each for each in outlets if isinstance(each, Asset))
        aliases = dict.fromkeys(each for each in outlets if isinstance(each, AssetAlias))
        updates = [_update(each, _checked(self[each.uri].extra) | _checked(self[each].extra)) for each in assets]
        through_aliases: dict[tuple[str, bytes], dict[str, Any]] = {}
        for alias in aliases:
            for asset, extra in (*self[alias].added, *self[alias.name].added):
                update = _update(asset, _checked(extra))
                update = through_aliases.setdefault((asset.name, values.to_json(update["extra"])), update)
                update["aliases"] = sorted({*update["aliases"], alias.name})
        known = {name for each in assets for name in (each.name, each.uri)}
        known |= {name for each in aliases for name in (each.name, each.key)}
        known |= {update["asset"] for update in through_aliases.values()}
        for key in (key for key, outlet in self.items() if key not in known and (outlet.extra or outlet.added)):
            if not is_declared:
                raise Refused("NoSuchOutlet", f"the task does not update {key!r}. Add it to its outlets")
            print(f"dagwright: {key!r} is not among the task's outlets, so it is not updated, as in Airflow")
        return [*updates, *through_aliases.values()]


def _as_outlet(key: str) -> Asset | AssetAlias:
    return AssetAlias(key.removeprefix(ALIAS)) if key.startswith(ALIAS) else Asset(key)


def _checked(extra: Any) -> dict[str, Any]:
    if not isinstance(extra, dict) or not all(isinstance(key, str) for key in extra):
        raise Refused("InvalidValue", "the extra of an asset's update must be a dict whose keys are text")
    return extra


def _update(asset: Asset, extra: dict[str, Any]) -> dict[str, Any]:
    uri = None if asset.uri == asset.name else asset.uri
    return {
        "asset": asset.name,
        "uri": uri,
        "extra": without_files(values.encode(extra), "an asset's extra"),
        "aliases": [],
    }
