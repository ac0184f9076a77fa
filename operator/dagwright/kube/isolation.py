"""Keeps an error in handling one object from stopping the operator for every tenant."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dagwright.core.failures import FatalError, internal_error
from dagwright.kube.api import ApiError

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
        if isinstance(error, (FatalError, *expected)):
            raise
        if isinstance(error, ApiError):
            log.warning("Cannot %s: %s", action, error.message)
        else:
            log.exception("Cannot %s", action)
        if on_error:
            on_error(internal_error(error, action).message)
