"""`Variable.get` at a file's top level. The value exists only in the cluster, so the file gets a template for it."""

import json
from typing import Any, NoReturn

from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.params import NOT_SET
from dagwright.sdk.references import member
from dagwright.sdk.variables import Variable


class Deferred(str):
    """A template that can be put in text and passed to tasks. Anything that would look at the value is refused."""

    _key: str
    _expression: str

    def __new__(cls, key: str, expression: str) -> "Deferred":
        self = super().__new__(cls, f"{{{{ {expression} }}}}")
        self._key, self._expression = key, expression
        return self

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise DeclarationError(
            f"the variable {self._key!r} has no value until a task runs, so the DAG's shape cannot depend on it. "
            "Read it inside a task, map over it with .expand(), or keep the value in a file beside this one"
        )

    def __getitem__(self, key: Any) -> "Deferred":
        if not self._expression.startswith("var.json") or isinstance(key, slice):
            self._refuse()
        return Deferred(self._key, member(self._expression, key))

    def get(self, key: str, default: object = None) -> "Deferred":
        return Deferred(self._key, f"{self._expression}.get({key!r}, {default!r})")

    def __deepcopy__(self, memo: object) -> "Deferred":
        return self

    __hash__ = str.__hash__


for _name in (
    *(name for name in vars(str) if not name.startswith("_") and name != "encode"),
    *(f"__{name}__" for name in ("bool", "contains", "eq", "float", "int", "iter", "len", "ne")),
    *("items", "keys", "values"),
):
    setattr(Deferred, _name, Deferred._refuse)


def _get(key: str, default: Any = NOT_SET, deserialize_json: bool = False, *, default_var: Any = NOT_SET) -> Deferred:
    default = default_var if default is NOT_SET else default
    variables = "var.json" if deserialize_json else "var.value"
    if default is NOT_SET:
        return Deferred(key, member(variables, key))
    return Deferred(key, f"{variables}.get({key!r}, {json.loads(json.dumps(default))!r})")


def defer() -> None:
    """Makes `Variable.get` return a `Deferred` for the rest of this process."""
    Variable.get = staticmethod(_get)  # type: ignore[method-assign]
