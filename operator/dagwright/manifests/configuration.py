"""The parts of Secrets and ConfigMaps that tasks can see."""

import base64
from typing import Annotated

from pydantic import AfterValidator, ConfigDict

from dagwright.resources.base import INITIAL, VARIABLES_LABEL, Metadata, Model


def _decode(text: str) -> str:
    try:
        content = base64.b64decode("".join(text.splitlines()), validate=True)
    except ValueError:
        raise ValueError("is not base64. Plain text goes under stringData") from None
    # As in os.environ, so that bytes that are not UTF-8 reach a local task as they are.
    return content.decode(errors="surrogateescape")


class Secret(Model):
    model_config = ConfigDict(extra="ignore")

    metadata: Metadata
    data: dict[str, Annotated[str, AfterValidator(_decode)]] = {}
    string_data: dict[str, str] = {}

    @property
    def values(self) -> dict[str, str]:
        return self.data | self.string_data


class ConfigMap(Model):
    model_config = ConfigDict(extra="ignore")

    metadata: Metadata
    data: dict[str, str] = {}

    @property
    def holds_variables(self) -> bool:
        return VARIABLES_LABEL in self.metadata.labels

    @property
    def holds_initial_values(self) -> bool:
        return self.metadata.labels.get(VARIABLES_LABEL) == INITIAL
