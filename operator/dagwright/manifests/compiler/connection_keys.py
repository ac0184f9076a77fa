"""`{{ conn.ID.FIELD }}` as an environment variable, which the kubelet can fill in without the operator."""

import re
from typing import Any

from dagwright.core.names import object_name
from dagwright.manifests.compiler.templating import Templates

_FIELD = re.compile(
    r"""\{\{\s*conn(?:\.(?P<plain>\w+)|(?:\[|\.get\()['"](?P<quoted>[\w.-]+)['"][\])])"""
    r"\.(?:conn_(?=type))?(?P<key>type|host|port|login|password|schema|extra)\s*\}\}"
)


def connection_key(value: object, templates: Templates) -> dict[str, Any] | None:
    """The reference to a key of the connection's Secret, if the value is just that one field."""
    found = _FIELD.fullmatch(value) if type(value) is str else None
    if found is None:
        return None
    name, key = object_name(found["plain"] or found["quoted"]), found["key"]
    templates.note(f'the Secret "{name}" needs the key {key}, also if it has a uri. The pod cannot start without it')
    return {"secretKeyRef": {"name": name, "key": key}}
