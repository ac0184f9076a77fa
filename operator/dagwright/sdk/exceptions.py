"""What a task's code can raise to choose its outcome. Any other exception fails the try."""


class TaskFailure(Exception):
    """Fails the try, which is retried if the task has retries left. Airflow's `AirflowException`."""


class FailTask(TaskFailure):
    """Fails the task with no retry. Airflow's `AirflowFailException`."""


class SkipTask(TaskFailure):
    """Skips the task. Airflow's `AirflowSkipException`."""


class NotReady(TaskFailure):
    """Raised in a sensor to have it poll again later."""


class Timeout(TaskFailure):
    """The try has outlasted its `execution_timeout`. Airflow's `AirflowTaskTimeout`."""


class NotFound(TaskFailure, KeyError):
    """There is no such variable or connection. Airflow's `AirflowNotFoundException`."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class Refused(TaskFailure):
    """Dagwright refused what the task asked for. `reason` is one CamelCase word, such as `XComTooLarge`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message
