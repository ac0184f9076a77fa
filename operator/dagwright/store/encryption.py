"""AES-GCM for stored values. Each is tied to its place, so that one cannot be copied into another's row."""

import hashlib
import os
import secrets

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE = 12
_SHORTEST_KEY = 16


def new_key() -> bytes:
    return secrets.token_urlsafe(32).encode()


class Cipher:
    def __init__(self, key: bytes) -> None:
        if len(key.strip()) < _SHORTEST_KEY:
            raise ValueError(f"The encryption key needs at least {_SHORTEST_KEY} random characters")
        self._aes = AESGCM(hashlib.sha256(key.strip()).digest())

    def seal(self, data: bytes, place: str) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._aes.encrypt(nonce, data, place.encode())

    def open(self, sealed: bytes, place: str) -> bytes:
        return self._aes.decrypt(sealed[:_NONCE], sealed[_NONCE:], place.encode())
