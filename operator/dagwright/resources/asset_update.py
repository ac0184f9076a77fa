"""The AssetUpdate resource."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from dagwright.resources.base import Metadata, Model, Rule, immutable, validations
from dagwright.resources.status import AssetUpdateStatus
from dagwright.resources.values import BYTES_OF_AN_EXTRA, AssetName, JsonObject
from dagwright.sdk.assets import ALIAS

_NO_ALIAS = Rule(f"!self.startsWith('{ALIAS}')", "an alias cannot be updated. Name the asset itself")


def _check_asset(asset: str) -> str:
    if asset.startswith(ALIAS):
        raise ValueError(_NO_ALIAS.message)
    return asset


def _check_extra(extra: dict[str, Any]) -> dict[str, Any]:
    size = len(json.dumps(extra, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))
    if size > BYTES_OF_AN_EXTRA:
        advice = "Store the data elsewhere, and pass a reference to it"
        raise ValueError(f"{size:,} bytes of JSON are over the limit of {BYTES_OF_AN_EXTRA:,}. {advice}")
    return extra


class AssetUpdateSpec(Model):
    asset: Annotated[AssetName, AfterValidator(_check_asset), Field(json_schema_extra=validations(_NO_ALIAS))]
    """The asset's name or URI."""
    extra: Annotated[JsonObject, AfterValidator(_check_extra)] = {}
    """Details for the runs that the update starts, as up to 4,096 bytes of JSON."""

    rules = (immutable("asset"), immutable("extra"))


class AssetUpdate(Model):
    """An update of an asset, made from outside any task. It is removed a day after it has been recorded."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["AssetUpdate"]
    metadata: Metadata
    spec: AssetUpdateSpec
    """What was updated."""
    status: AssetUpdateStatus = AssetUpdateStatus()
    """Whether it has been recorded, and which Dags it has reached."""
