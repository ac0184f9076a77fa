"""The result of an action, on its way to the next page.

It travels in that page's address, so that any replica can show it. It is signed with a key of the visitor's own, so no
link from someone else can put text on a page.
"""

import base64
import json
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from cryptography.fernet import Fernet, InvalidToken

_LONGEST = 1000
# A page that is opened or refreshed later no longer has it.
_SHOWN_SECONDS = {False: 20, True: 60}


@dataclass(frozen=True)
class Notice:
    text: str
    failed: bool = False

    def sealed(self, secret: bytes) -> str:
        text = self.text if len(self.text) <= _LONGEST else f"{self.text[:_LONGEST]}…"
        return _cipher(secret).encrypt(json.dumps([text, self.failed]).encode()).decode()

    @classmethod
    def open(cls, sealed: str, secret: bytes) -> Self | None:
        """None if it is old, or was not sealed with this secret."""
        try:
            notice = cls(*json.loads(_cipher(secret).decrypt(sealed)))
            _cipher(secret).decrypt(sealed, ttl=_SHOWN_SECONDS[notice.failed])
        except (InvalidToken, ValueError):
            return None
        return notice


def _cipher(secret: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(sha256(b"notices " + secret).digest()))
