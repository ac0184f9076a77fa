"""What a notification's pod does, and a ledger of what its receivers have taken."""

import asyncio
from typing import NamedTuple


class Taken(NamedTuple):
    connection: str
    key: str
    body: dict
    at: float


class Receivers:
    def __init__(self, now):
        self.taken = []
        self.errors = {}
        """By connection, a function of a message's body that gives its error or its receipt, or "" to take it."""
        self.seconds = {}
        """By connection, how long a pod takes."""
        self._now = now

    async def take(self, connection, letters):
        await asyncio.sleep(self.seconds.get(connection, 0.1))
        errors = [self.errors.get(connection, lambda _: "")(letter["body"]) for letter in letters]
        receipts = [error if isinstance(error, list) else [error, []] for error in errors]
        for letter, (error, reached) in zip(letters, receipts, strict=True):
            if reached or not error:
                body = letter["body"] | ({"to": [letter["body"]["to"][at] for at in reached]} if error else {})
                self.taken.append(Taken(connection, letter["key"], body, self._now()))
        await asyncio.sleep(0.05)
        return receipts

    def bodies(self, connection="hook"):
        return [each.body for each in self.taken if each.connection == connection]

    def events(self, connection="hook"):
        return [body["event"] for body in self.bodies(connection)]
