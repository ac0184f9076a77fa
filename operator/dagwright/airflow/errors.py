"""Airflow's exceptions and warnings that mean nothing special to Dagwright. Providers raise and catch them."""

from dagwright.sdk.exceptions import TaskFailure


class AirflowBadRequest(TaskFailure):
    pass


class AirflowConfigException(TaskFailure):
    pass


class AirflowOptionalProviderFeatureException(TaskFailure):
    pass


class ParamValidationError(TaskFailure, ValueError):
    pass


class AirflowProviderDeprecationWarning(DeprecationWarning):
    pass


class RemovedInAirflow3Warning(DeprecationWarning):
    pass


class RemovedInAirflow4Warning(DeprecationWarning):
    pass
