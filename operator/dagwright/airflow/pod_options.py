"""The classes with which Airflow's files describe a pod. Those of Airflow 1.10 are the pod's own fields here."""

from __future__ import annotations

from enum import Enum
from typing import Any

from dagwright.sdk.declaring import DeclarationError


class OnFinishAction(str, Enum):
    KEEP_POD = "keep_pod"
    DELETE_POD = "delete_pod"
    DELETE_ACTIVE_POD = "delete_active_pod"
    DELETE_SUCCEEDED_POD = "delete_succeeded_pod"


class OnKillAction(str, Enum):
    KEEP_POD = "keep_pod"
    DELETE_POD = "delete_pod"


class Secret:
    """A Kubernetes Secret, or one key of it, for the environment (`env`) or as files (`volume`)."""

    def __init__(
        self, deploy_type: str, deploy_target: str | None, secret: str, key: str | None = None, items: Any = None
    ) -> None:
        if deploy_type not in ("env", "volume"):
            raise DeclarationError(f'a Secret\'s deploy_type is "env" or "volume", not {deploy_type!r}')
        if deploy_target is None and (key is not None or deploy_type == "volume"):
            raise DeclarationError(f"the Secret {secret} needs a deploy_target: a variable's name, or a folder")
        self.deploy_type = deploy_type
        self.deploy_target = deploy_target
        self.secret = secret
        self.key = key
        self.items = items


class _Fields(dict):  # type: ignore[type-arg]
    def __init__(self, **fields: Any) -> None:
        super().__init__({name: value for name, value in fields.items() if value is not None})


class Volume(_Fields):
    def __init__(self, name: str, configs: dict[str, Any]) -> None:
        super().__init__(**{**configs, "name": name})


class VolumeMount(_Fields):
    def __init__(self, name: str, mount_path: str, sub_path: str | None = None, read_only: bool | None = None) -> None:
        super().__init__(name=name, mountPath=mount_path, subPath=sub_path, readOnly=read_only)


class Port(_Fields):
    def __init__(self, name: str | None = None, container_port: int | None = None) -> None:
        super().__init__(name=name, containerPort=container_port)


class PodRuntimeInfoEnv(_Fields):
    def __init__(self, name: str, field_path: str) -> None:
        super().__init__(name=name, valueFrom={"fieldRef": {"fieldPath": field_path}})


class Resources(_Fields):
    """Takes keywords such as `request_memory` and `limit_gpu`."""
