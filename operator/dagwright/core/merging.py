"""Merging pod templates as Kubernetes' strategic merge does."""

from typing import Any

# The lists of a pod that are merged entry by entry, and the field that tells their entries apart.
_MERGE_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "volumes": "name",
    "env": "name",
    "imagePullSecrets": "name",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "ports": "containerPort",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}
# An entry of these holds one of several alternatives, so a second one replaces the first whole.
_REPLACED = ("env", "volumes")


def merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Neither argument is changed. A null removes a field."""
    merged = dict(base)
    for field, value in over.items():
        below = merged.get(field)
        if value is None:
            merged.pop(field, None)
        elif isinstance(value, dict) and isinstance(below, dict):
            merged[field] = merge(below, value)
        elif field in _MERGE_KEYS and _has_keys(value, field) and _has_keys(below, field):
            merged[field] = _merge_entries(merged[field], value, field)
        else:
            merged[field] = value
    return merged


def _has_keys(entries: Any, field: str) -> bool:
    key = _MERGE_KEYS[field]
    return isinstance(entries, list) and all(
        isinstance(entry, dict) and isinstance(entry.get(key), str | int) for entry in entries
    )


def _merge_entries(base: list[dict[str, Any]], over: list[dict[str, Any]], field: str) -> list[dict[str, Any]]:
    key = _MERGE_KEYS[field]
    entries = {entry[key]: entry for entry in base}
    for entry in over:
        entries[entry[key]] = entry if field in _REPLACED else merge(entries.get(entry[key], {}), entry)
    return list(entries.values())
