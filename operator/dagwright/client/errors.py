"""Why a client could not do what it was asked. Each message says what to do."""


class ClientError(Exception):
    pass


class MissingError(ClientError):
    """No such Dag, run, task or value."""


class RefusedError(ClientError):
    """The request is wrong, or does not fit the run's state."""


class ForbiddenError(ClientError):
    """The user lacks a Kubernetes right."""


class UnavailableError(ClientError):
    """The cluster or the operator does not answer."""
