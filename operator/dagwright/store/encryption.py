"""AES-GCM for stored values. Each is tied to its place, so that one cannot be copied into another's row.

A sealed value begins with the id of its key, so values of several keys can lie side by side while they are rotated.
"""

import hashlib
import hmac
import os
import secrets
from collections.abc import Callable, Iterable

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

ID_BYTES = 8
SHORTEST_KEY = 16
_HEAD = ID_BYTES + 12
# What sealing adds: the key's id, the nonce and the tag.
OVERHEAD = _HEAD + 16


class MissingKeyError(Exception):
    """Something was encrypted with a key that is not at hand."""


def new_key() -> bytes:
    return secrets.token_urlsafe(32).encode()


def id_of(key: bytes) -> bytes:
    return _derive(key, b"id")[:ID_BYTES]


def split_ids(ids: bytes) -> list[bytes]:
    return [ids[start : start + ID_BYTES] for start in range(0, len(ids), ID_BYTES)]


def _derive(key: bytes, purpose: bytes) -> bytes:
    return hmac.digest(key.strip(), purpose, hashlib.sha256)


class Cipher:
    def __init__(self) -> None:
        self.current = b""
        """The id of the key that `seal` uses."""
        self.more_keys: Callable[[], Iterable[bytes]] = tuple
        """Asked when a key is missing, which is how a running operator learns of a new one. It may block."""
        self._keys: dict[bytes, AESGCM] = {}

    def add(self, keys: Iterable[bytes]) -> None:
        for key in keys:
            self._keys[id_of(key)] = AESGCM(_derive(key, b"values"))
            self.current = self.current or id_of(key)

    def require(self, key_id: bytes) -> AESGCM:
        if key_id not in self._keys:
            self.add(self.more_keys())
        if key_id not in self._keys:
            raise MissingKeyError(f"It needs the encryption key with the id {key_id.hex()}")
        return self._keys[key_id]

    def seal(self, data: bytes, place: str) -> bytes:
        key_id, nonce = self.current, os.urandom(_HEAD - ID_BYTES)
        return key_id + nonce + self.require(key_id).encrypt(nonce, data, place.encode())

    def open(self, sealed: bytes, place: str) -> bytes:
        return self.require(sealed[:ID_BYTES]).decrypt(sealed[ID_BYTES:_HEAD], sealed[_HEAD:], place.encode())
