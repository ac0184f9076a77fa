"""A param, as a Dag or a TaskTemplate declares it."""

from pydantic import Field

from dagwright.resources.base import Model
from dagwright.resources.values import Flag, Json, JsonObject


class Param(Model):
    default: Json = None
    """The value where a run gives none. A param without one is required, unless it is `optional`."""
    optional: Flag = False
    """The value is null where a run gives none. `kubectl apply` would drop a `default: null`."""
    json_schema: JsonObject = Field(default={}, alias="schema")
    """A JSON Schema that values must meet."""
    description: str = ""
    """What the param is for."""

    @property
    def required(self) -> bool:
        return "default" not in self.model_fields_set and not self.optional
