"""The one way in which any layer says that a task cannot go on."""


class TaskError(Exception):
    """Fails a task. `reason` is one CamelCase word, and `message` says what happened and what to do."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message
