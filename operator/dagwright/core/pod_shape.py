"""The types of a pod template's fields, which the CRD leaves schemaless.

This covers every field that Dagwright reads or merges, and the other common ones. The API server checks the rest when
the pod is created, and refuses unknown fields, so a field that is newer than this table passes here. So does null,
which removes a field.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

from dagwright.resources.problems import FieldPath, Problem
from dagwright.sdk.template_text import is_template

_LONGEST_SHOWN = 40
_QUANTITY = r"[+-]?[0-9.]+([eE][+-]?[0-9]+|[numkMGTPE]|[KMGTPE]i)?"


class _Scalar(Enum):
    TEXT = "text"
    FLAG = "true or false"
    INTEGER = "a whole number"
    QUANTITY = "a quantity, such as 2, 500m or 1Gi"


@dataclass(frozen=True)
class _List:
    entries: "_Shape"
    key: str = ""
    """The field that each entry must have."""


@dataclass(frozen=True)
class _Map:
    values: "_Shape"


# A dict stands for an object, with those of its fields that are checked.
_Shape = _Scalar | _List | _Map | dict[str, Any]

_TEXT, _FLAG, _INTEGER = _Scalar.TEXT, _Scalar.FLAG, _Scalar.INTEGER
_OBJECT: dict[str, Any] = {}


def _each(shape: _Shape, fields: str) -> dict[str, Any]:
    return dict.fromkeys(fields.split(), shape)


_RESOURCES = _each(_Map(_Scalar.QUANTITY), "requests limits")
_SECURITY = {
    **_each(_FLAG, "privileged runAsNonRoot allowPrivilegeEscalation readOnlyRootFilesystem"),
    **_each(_INTEGER, "runAsUser runAsGroup fsGroup"),
    "capabilities": _each(_List(_TEXT), "add drop"),
    "seccompProfile": {"type": _TEXT},
    "windowsOptions": {"hostProcess": _FLAG},
}
_CONTAINER = {
    **_each(_TEXT, "name image imagePullPolicy workingDir restartPolicy"),
    **_each(_TEXT, "terminationMessagePath terminationMessagePolicy"),
    **_each(_List(_TEXT), "command args"),
    **_each(_OBJECT, "lifecycle livenessProbe readinessProbe startupProbe"),
    **_each(_FLAG, "stdin stdinOnce tty"),
    "env": _List({"name": _TEXT, "value": _TEXT, "valueFrom": _OBJECT}, "name"),
    "envFrom": _List({"prefix": _TEXT, **_each({"name": _TEXT, "optional": _FLAG}, "secretRef configMapRef")}),
    "ports": _List(_each(_INTEGER, "containerPort hostPort"), "containerPort"),
    "resources": _RESOURCES,
    "securityContext": _SECURITY,
    "volumeDevices": _List(_each(_TEXT, "name devicePath"), "devicePath"),
    "volumeMounts": _List({**_each(_TEXT, "name mountPath subPath subPathExpr"), "readOnly": _FLAG}, "mountPath"),
}
_VOLUME = {"name": _TEXT, **_each(_OBJECT, "configMap emptyDir hostPath persistentVolumeClaim projected secret")}
_SPEC = {
    **_each(_TEXT, "serviceAccountName serviceAccount restartPolicy nodeName hostname subdomain dnsPolicy"),
    **_each(_TEXT, "priorityClassName runtimeClassName schedulerName"),
    **_each(_FLAG, "hostNetwork hostPID hostIPC hostUsers shareProcessNamespace"),
    **_each(_FLAG, "automountServiceAccountToken enableServiceLinks"),
    **_each(_INTEGER, "activeDeadlineSeconds terminationGracePeriodSeconds priority"),
    **_each(_OBJECT, "affinity dnsConfig"),
    **_each(_List(_CONTAINER, "name"), "containers initContainers"),
    **_each(_List({"name": _TEXT}), "imagePullSecrets resourceClaims schedulingGates"),
    **_each(_List(_OBJECT), "hostAliases topologySpreadConstraints"),
    "nodeSelector": _Map(_TEXT),
    "resources": _RESOURCES,
    "securityContext": _SECURITY,
    "tolerations": _List({**_each(_TEXT, "key operator value effect"), "tolerationSeconds": _INTEGER}),
    "volumes": _List(_VOLUME, "name"),
}
_TEMPLATE = {"metadata": _each(_Map(_TEXT), "labels annotations"), "spec": _SPEC}


def type_errors(template: dict[str, Any]) -> Iterator[str]:
    """A sentence for each field of the wrong type, which begins with its path in the template."""
    return map(str, _check(template, _TEMPLATE, ("",)))


def quantity_errors(resources: dict[str, Any]) -> Iterator[str]:
    """The same for a task's own `resources`."""
    return map(str, _check(resources, _RESOURCES, ("",)))


def _check(value: Any, shape: _Shape, path: FieldPath) -> Iterator[Problem]:
    if value is None:
        return
    if isinstance(shape, _Scalar):
        if not _fits(value, shape):
            yield _mismatch(path, shape.value, value)
    elif isinstance(shape, _List):
        yield from _check_list(value, shape, path)
    elif not isinstance(value, dict):
        yield _mismatch(path, "an object", value)
    else:
        for field, item in value.items():
            if (inner := shape.values if isinstance(shape, _Map) else shape.get(field)) is not None:
                yield from _check(item, inner, (*path, field))
            elif isinstance(shape, dict) and (meant := _respelled(field, shape)):
                yield Problem((*path, field), f'is not a field. Did you mean "{meant}"?')


def _respelled(field: str, known: Iterable[str]) -> str | None:
    """The known field that differs only by case or underscores, which no newer field would."""
    plain = field.replace("_", "").lower()
    return next((each for each in known if each.lower() == plain), None)


def _check_list(value: Any, shape: _List, path: FieldPath) -> Iterator[Problem]:
    if not isinstance(value, list):
        yield _mismatch(path, "a list", value)
        return
    for index, entry in enumerate(value):
        if shape.key and (entry is None or (isinstance(entry, dict) and entry.get(shape.key) is None)):
            yield Problem((*path, index), f"needs a {shape.key}")
        elif entry is None and isinstance(shape.entries, dict):
            yield _mismatch((*path, index), "an object", entry)
        yield from _check(entry, shape.entries, (*path, index))


def _fits(value: Any, shape: _Scalar) -> bool:
    if isinstance(value, bool):
        return shape is _FLAG
    if isinstance(value, int | float):
        return shape is _Scalar.QUANTITY or (shape is _INTEGER and value == int(value))
    if isinstance(value, str) and shape is _Scalar.QUANTITY:
        return is_template(value) or bool(re.fullmatch(_QUANTITY, value.strip()))
    return isinstance(value, str) and shape is _TEXT


def _mismatch(path: FieldPath, expected: str, value: Any) -> Problem:
    if isinstance(value, dict | list):
        return Problem(path, f"must be {expected}, not {'a list' if isinstance(value, list) else 'an object'}")
    advice = ". Write it in quotes" if expected == _TEXT.value else ""
    return Problem(path, f"must be {expected}, not {json.dumps(value)[:_LONGEST_SHOWN]}{advice}")
