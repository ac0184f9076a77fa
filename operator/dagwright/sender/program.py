"""Sends a batch of letters, each within a time limit, and writes their receipts."""

from __future__ import annotations

import json
import os
import signal
import time

from dagwright.sdk.connections import keys_of
from dagwright.sender.addresses import address_of, scheme_of
from dagwright.sender.causes import TIMEOUT, UndeliveredError, cause_in
from dagwright.sender.preparing import prepare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SECONDS_PER_LETTER = 15
SECONDS_IN_ALL = 30
NOT_TRIED = "the receiver was too slow or too busy for this message"


class _Timeout(BaseException):
    """No Exception, so that no library swallows it."""


def _time_out(*_: object) -> None:
    raise _Timeout


def _deliver(address: str, letter: dict[str, Any]) -> None:
    if scheme_of(address):
        from dagwright.sender.services import notify

        notify(address, letter)
    else:
        from dagwright.sender.webhooks import post

        post(address, letter)


def send(connection: str, letter: dict[str, Any]) -> tuple[str, list[int] | None]:
    """Gives the receipt: the error, if any, and `UndeliveredError.reached`."""
    signal.alarm(SECONDS_PER_LETTER)
    try:
        _deliver(address_of(connection), letter)
    except UndeliveredError as error:
        return error.cause, error.reached
    except _Timeout:
        return TIMEOUT, []
    except Exception as error:
        return cause_in([str(error)]), []
    finally:
        signal.alarm(0)
    return "", []


def main() -> None:
    connection = os.environ["DAG_CONNECTION"]
    prepare(keys_of(connection)["uri"] or "")
    signal.signal(signal.SIGALRM, _time_out)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(143))
    receipts, end = [], time.monotonic() + SECONDS_IN_ALL
    for letter in json.loads(os.environ["DAG_LETTERS"]):
        receipts.append(send(connection, letter) if time.monotonic() < end else (NOT_TRIED, []))
        if receipts[-1][0] == TIMEOUT or receipts[-1][0].endswith("429"):
            end = 0
    with open(os.environ["DAG_RETURN"], "w") as file:
        json.dump(receipts, file, separators=(",", ":"))
    os._exit(0)  # A library's thread may still hang on a receiver.
