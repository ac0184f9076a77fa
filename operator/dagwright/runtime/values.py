"""Python values as JSON and back, without pickle.

What JSON can hold is written as it is. Anything else becomes `{"__dagwright__": KIND, "value": ...}`. Decoding imports
no module that a value names and calls no constructor of the user's. It only lets a loaded pydantic model validate.
"""

from __future__ import annotations

import json
import sys

from dagwright.sdk.exceptions import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TAG = "__dagwright__"
_OBJECT_STORAGE = "dagwright.airflow.object_storage"
# The deepest nesting that the task API accepts.
DEPTH = 100
ADVICE = "Store the data elsewhere, and pass a reference to it, such as a path or a table's name"
# Stored in place of a task's last line, so that only a task which reads it fails.
LOST_LINE = {
    TAG: "lost",
    "value": "the last line of output was too long to keep, or not in the log. Shorten it",
}


class Record(dict):  # type: ignore[type-arg]
    """Stands in for an object whose class is not loaded. Its fields are items and attributes."""

    def __init__(self, class_name: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self._class_name = class_name

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def as_airflow_keeps(value: Any, airflow: int | None, depth: int = 0) -> Any:
    """An XCom as it comes back in that Airflow: keys are text, and in 2 a tuple within a list or a dict is a list."""
    if not airflow or depth > DEPTH or isinstance(value, Record):
        return value
    if isinstance(value, dict):
        return {_as_key(key, airflow): as_airflow_keeps(item, airflow, depth + 1) for key, item in value.items()}
    if isinstance(value, tuple) and (airflow == 3 or not depth):
        return tuple(as_airflow_keeps(item, 3, depth + 1) for item in value)
    return [as_airflow_keeps(item, airflow, depth + 1) for item in value] if isinstance(value, (list, tuple)) else value


def _as_key(key: Any, airflow: int) -> str:
    if isinstance(key, str):
        return key
    return json.dumps(key) if airflow == 2 and (key is None or isinstance(key, (int, float))) else str(key)


def encode(value: Any, depth: int = 0) -> Any:
    """The value as plain JSON data. Raises `Refused`, naming the type, if it cannot be written."""
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > DEPTH:
        raise Refused("NotSerializable", f"the value contains itself, or is nested more than {DEPTH} deep")
    if isinstance(value, float):
        return float(value) if value - value == 0 else _tagged("float", str(float(value)))
    if isinstance(value, list):
        return [encode(item, depth + 1) for item in value]
    if isinstance(value, Record):
        return _tagged("dataclass", encode(dict(value), depth + 1), name=value._class_name)
    if isinstance(value, dict):
        if TAG not in value and all(isinstance(key, str) for key in value):
            return {key: encode(item, depth + 1) for key, item in value.items()}
        return _tagged("dict", encode([list(pair) for pair in value.items()], depth + 1))
    if isinstance(value, tuple):
        return _tagged("tuple", encode(list(value), depth + 1))
    if isinstance(value, (set, frozenset)):
        # Sorted, so that the same set always gives the same text.
        items = sorted(encode(list(value), depth + 1), key=repr)
        return _tagged("set" if isinstance(value, set) else "frozenset", items)
    return _encode_object(value, depth)


def _encode_object(value: Any, depth: int) -> Any:
    if _is(value, "enum", "Enum"):
        return encode(value.value, depth + 1)
    if isinstance(value, (str, int)):
        return value
    if _is(value, "datetime", "datetime"):
        zone = {"zone": value.tzinfo.key} if getattr(value.tzinfo, "key", None) else {}
        return _tagged("pendulum" if _is(value, "pendulum", "DateTime") else "datetime", value.isoformat(), **zone)
    for kind in ("date", "time"):
        if _is(value, "datetime", kind):
            return _tagged(kind, value.isoformat())
    if _is(value, "datetime", "timedelta"):
        # Converts pendulum's Duration, whose `days` and `seconds` mean something else, to a plain timedelta.
        plain = sys.modules["datetime"].timedelta(0).__add__(value)
        return _tagged("timedelta", [plain.days, plain.seconds, plain.microseconds])
    for module, name in (("decimal", "Decimal"), ("uuid", "UUID")):
        if _is(value, module, name):
            return _tagged(module, str(value))
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _tagged("bytes", value.hex())
    if _is(value, "numpy", "number") or _is(value, "numpy", "bool_"):
        return encode(value.item(), depth + 1)
    if _is(value, "pathlib", "PurePosixPath"):
        return _tagged("path", str(value))
    if _is(value, _OBJECT_STORAGE, "ObjectStoragePath"):
        return _tagged("objectpath", str(value))
    cls = type(value)
    if _is_model(cls):
        fields = value.model_dump(mode="json", round_trip=True, by_alias=False)
    else:
        names = _field_names(cls)
        fields = None if names is None else {name: getattr(value, name) for name in names}
    if fields is not None:
        return _tagged("dataclass", encode(fields, depth + 1), name=f"{cls.__module__}:{cls.__qualname__}")
    name = f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")
    raise Refused("NotSerializable", f"a value of type {name} cannot pass between tasks. {ADVICE}")


def _is_model(cls: type) -> bool:
    return issubclass(cls, getattr(sys.modules.get("pydantic.main"), "BaseModel", ())) and hasattr(cls, "model_dump")


def _field_names(cls: type) -> list[str] | None:
    """Those of a dataclass or of an attrs class. None for any other."""
    if hasattr(cls, "__dataclass_fields__"):
        return [field.name for field in sys.modules["dataclasses"].fields(cls)]
    return [field.name for field in cls.__attrs_attrs__] if hasattr(cls, "__attrs_attrs__") else None


def _is(value: Any, module: str, name: str) -> bool:
    """`isinstance` without an import: if the module was never loaded, no value can have its class."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _tagged(kind: str, value: Any, **more: str) -> dict[str, Any]:
    return {TAG: kind, "value": value, **more}


def to_json(data: Any) -> bytes:
    """Serialises encoded data. The size limits apply to these bytes."""
    try:
        return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except ValueError as error:  # Half a surrogate pair, or an integer of thousands of digits.
        raise Refused("NotSerializable", f"the value cannot be written as JSON: {error}") from None


def decode(data: Any, classes: bool = True) -> Any:
    """The value that `encode` was given. Without `classes`, every object becomes a `Record`."""
    if isinstance(data, list):
        return [decode(item, classes) for item in data]
    if not isinstance(data, dict):
        return data
    if TAG not in data:
        return {key: decode(item, classes) for key, item in data.items()}
    if data[TAG] == "lost":
        raise Refused("XComTooLarge", LOST_LINE["value"])
    try:
        value = decode(data["value"], classes)
        if data[TAG] == "dataclass":
            return _object(data["name"], value) if classes else _record(data["name"], value)
        return _decode_tagged(data[TAG], value, data.get("zone"))
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
        raise Refused("InvalidValue", f"an object with the key {TAG} is not a value that Dagwright wrote") from None


_BUILT_IN: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "bytes": bytes.fromhex,
}


def _decode_tagged(kind: str, value: Any, zone: str | None) -> Any:
    if kind in _BUILT_IN:
        return _BUILT_IN[kind](value)
    if kind == "decimal":
        from decimal import Decimal

        return Decimal(value)
    if kind == "uuid":
        from uuid import UUID

        return UUID(value)
    if kind == "path":
        from pathlib import Path

        return Path(value)
    if kind == "objectpath":  # Text for a reader that has not loaded the class.
        return getattr(sys.modules.get(_OBJECT_STORAGE), "ObjectStoragePath", str)(value)

    from dagwright.runtime import times

    return times.decode(kind, value, zone)


def _record(name: str, fields: Any) -> Any:
    """A pydantic `RootModel` has a list or the like in place of fields."""
    return Record(name, fields) if isinstance(fields, dict) else fields


def _validated(model: Any, fields: Any) -> Any:
    try:
        return model.model_validate_json(json.dumps(fields), by_alias=False, by_name=True)
    except ValueError as error:
        raise Refused("InvalidValue", f"the {model.__name__} from another task is not valid here: {error}") from None


def _object(name: str, fields: Any) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    # A model's own constructor, such as that of BaseSettings, may read files and the environment.
    if isinstance(found, type) and _is_model(found) and not vars(found).get("__pydantic_custom_init__"):
        return _validated(found, fields)
    declared = _field_names(found) if isinstance(found, type) else None
    if declared is None or not fields.keys() <= set(declared):
        return _record(name, fields)
    instance: Any = object.__new__(found)
    for field, value in fields.items():
        object.__setattr__(instance, field, value)
    return instance
