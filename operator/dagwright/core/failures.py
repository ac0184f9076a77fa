"""The one way in which any layer says that a task cannot go on."""

from dagwright.sdk.exceptions import Refused


class TaskError(Refused):
    """Fails a task. `reason` is one CamelCase word, and `message` says what happened and what to do.

    It is the operator's side of a refusal: where the task itself has asked, its code gets the same `Refused`.
    """
