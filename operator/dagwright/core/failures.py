"""How any layer says that a task cannot go on, or that the whole replica cannot."""

import traceback

from dagwright.sdk.exceptions import Refused

INTERNAL_ERROR = "InternalError"
_LONGEST_CAUSE = 500


class TaskError(Refused):
    """Fails a task. `reason` is one CamelCase word, and `message` says what happened and what to do.

    It is the operator's side of a refusal: where the task itself has asked, its code gets the same `Refused`.
    """


class FatalError(Exception):
    """The replica must stop, whichever object it was handling when it found out. No isolation of errors catches it."""


def internal_error(error: BaseException, action: str = "go on") -> TaskError:
    """Tells an object's owner of a fault in handling it. `action` completes the sentence "Dagwright could not ..."."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" (in {frames[-1].name})" if frames else ""
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")[:_LONGEST_CAUSE] + where
    # The cause may quote a tenant's input, and PostgreSQL stores neither NUL nor a lone surrogate.
    printable = "".join(character if character.isprintable() else " " for character in cause)
    return TaskError(INTERNAL_ERROR, f"Dagwright could not {action}: {printable}. The operator's log has the details")
