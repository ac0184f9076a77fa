"""Filling in what a kubelet would take from Secrets and ConfigMaps, from those in the user's files."""

from dataclasses import dataclass
from typing import Any

from dagwright.core.env_references import expanded, in_order_of_use
from dagwright.core.failures import TaskError
from dagwright.core.launches import Launch, with_copies_to_mask
from dagwright.sdk.connections import CONNECTION_KEYS


@dataclass(frozen=True)
class Sources:
    secrets: dict[str, dict[str, str]]
    config_maps: dict[str, dict[str, str]]

    def read(self, field: str, reference: dict[str, Any]) -> dict[str, str]:
        kind, known = ("Secret", self.secrets) if field.startswith("secret") else ("ConfigMap", self.config_maps)
        name = reference.get("name", "")
        if name not in known and not reference.get("optional"):
            raise TaskError(f"{kind}NotFound", f'There is no {kind} "{name}". Give `run` a file that has it too')
        return known.get(name, {})


def resolve_environment(launch: Launch, sources: Sources, folders: dict[str, str]) -> dict[str, str]:
    """`folders` are further variables, which those of the task may refer to."""
    env: dict[str, str] = {}
    for entry in with_copies_to_mask(launch.task, launch.task.env_from):
        for field in entry.keys() & {"secretRef", "configMapRef"}:
            env |= {entry.get("prefix", "") + key: text for key, text in sources.read(field, entry[field]).items()}
    for prefix, name in launch.connections.items():
        secret = sources.read("secretRef", {"name": name, "optional": prefix not in launch.required_connections})
        env |= {prefix + key.upper(): secret[key] for key in CONNECTION_KEYS if key in secret}
    for name, value in launch.env.items():
        text = value if isinstance(value, str) else _referred(launch, sources, *next(iter(value.items())))
        if text is not None:
            env[name] = text
    env |= folders
    pending = {name: env.pop(name) for name in launch.task.env if name in env and _is_expanded_text(launch, name)}
    for name, text in in_order_of_use(pending).items():
        env[name] = expanded(text, env)
    return env


def _is_expanded_text(launch: Launch, name: str) -> bool:
    return launch.is_expanded(name) and isinstance(launch.env[name], str)


def _referred(launch: Launch, sources: Sources, field: str, reference: dict[str, Any]) -> str | None:
    if field in ("fieldRef", "resourceFieldRef"):  # There is no pod to describe, beyond its name.
        own = {"metadata.name": launch.name, "metadata.namespace": launch.run.namespace}
        return own.get(reference.get("fieldPath", ""), "")
    text = sources.read(field, reference).get(reference.get("key", ""))
    if text is None and not reference.get("optional"):
        raise TaskError("KeyNotFound", f'"{reference.get("name")}" has no key "{reference.get("key")}"')
    return text
