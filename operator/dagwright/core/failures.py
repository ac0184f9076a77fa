"""The one way in which any layer says that a task cannot go on."""

import traceback

from dagwright.sdk.exceptions import Refused


class TaskError(Refused):
    """Fails a task. `reason` is one CamelCase word, and `message` says what happened and what to do.

    It is the operator's side of a refusal: where the task itself has asked, its code gets the same `Refused`.
    """


def internal_error(error: BaseException) -> TaskError:
    """For a fault in Dagwright itself. The error's text may hold another tenant's data, so only the log has it."""
    frames = traceback.extract_tb(error.__traceback__)
    where = f" in {frames[-1].name}" if frames else ""
    message = f"Dagwright itself has failed, with {type(error).__name__}{where}. The operator's log has the details"
    return TaskError("InternalError", message)
