"""The Secret with the key that stored values are encrypted with."""

import base64

from dagwright.kube.api import Api, path_of
from dagwright.store.database import UnusableDatabaseError
from dagwright.store.encryption import new_key


async def read_key(api: Api, namespace: str, name: str, create: bool) -> bytes:
    """Makes the key once, if allowed to. Helm does not own that Secret, so it outlives the release."""
    path = path_of("secrets", namespace, name)
    secret = await api.insist("GET", path, accept=(404,))
    if secret is None and create:
        body = {"metadata": {"name": name}, "stringData": {"key": new_key().decode()}}
        await api.insist("POST", path_of("secrets", namespace), body, accept=(409,))
        secret = await api.insist("GET", path)
    if not secret or "key" not in (secret.get("data") or {}):
        raise UnusableDatabaseError(f'The Secret {namespace}/{name} must hold the encryption key under "key"')
    return base64.b64decode(secret["data"]["key"])
