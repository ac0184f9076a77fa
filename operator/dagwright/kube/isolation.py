"""Keeps an error in handling one object from stopping the operator for every tenant."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dagwright.kube.api import ApiError
from dagwright.kube.lease import LeaseLostError
from dagwright.store.database import DeposedError
from dagwright.store.schema import UnusableDatabaseError

INTERNAL_ERROR = "InternalError"

# These are about the replica, whichever object it was handling when it found out.
_STOP_THE_REPLICA = (DeposedError, LeaseLostError, UnusableDatabaseError)
_LONGEST_CAUSE = 500

log = logging.getLogger(__name__)


@contextmanager
def isolated(
    action: str, on_error: Callable[[str], object] | None = None, expected: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """Logs an error in the block, passes a message for the user to `on_error`, and continues after the block.

    `action` completes the sentence "Cannot ...". Cancellation, `expected` errors and those that must stop the replica
    pass through.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, _STOP_THE_REPLICA + expected):
            raise
        cause = f"{type(error).__name__}: {error}"[:_LONGEST_CAUSE]
        if isinstance(error, ApiError):
            log.warning("Cannot %s: %s", action, error.message)
        else:
            log.exception("Cannot %s", action)
        if on_error:
            # The cause may quote a tenant's input, and PostgreSQL stores neither NUL nor a lone surrogate.
            printable = "".join(character if character.isprintable() else " " for character in cause)
            on_error(f"Dagwright could not {action}: {printable}. The operator's log has the details")
