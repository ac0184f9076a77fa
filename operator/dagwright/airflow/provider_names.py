"""The part of the table of names that provider packages need, beyond what DAG files commonly import."""

_ERRORS = (
    "AirflowBadRequest AirflowConfigException AirflowOptionalProviderFeatureException "
    "AirflowProviderDeprecationWarning ParamValidationError RemovedInAirflow3Warning RemovedInAirflow4Warning"
)
_DEFERRAL = "TaskDeferralError TaskDeferralTimeout TaskDeferred"
_EVENTS = "TaskFailedEvent TaskSkippedEvent TaskSuccessEvent TriggerEvent"
_HELPERS = "at_most_one chunks convert_camel_to_snake exactly_one merge_dicts prune_dict validate_key"
_UNSET = "NOTSET ArgNotSet is_arg_set"
_LOADING = "import_string qualname"
_CALLING = "context_merge context_to_airflow_vars determine_kwargs"
_TYPING = "Literal ParamSpec Protocol Self TypedDict TypeGuard runtime_checkable"
_SESSIONS = "NEW_SESSION create_session provide_session"

_NAMES_BY_HOME = {
    "airflow.configuration": "AIRFLOW_HOME __version__ conf version",
    "airflow.connections": "BaseHook Connection",
    "airflow.errors": _ERRORS,
    "airflow.helpers": (
        f"{_HELPERS} {_UNSET} {_LOADING} {_CALLING} ID_LEN XCOM_RETURN_KEY getuser mask_secret md5 patch_environ "
        "DEFAULT_QUEUE MAX_XCOM_SIZE convert_to_utc pod_mutation_hook poke_mode_only redact timeout to_boolean"
    ),
    "airflow.observing": "Stats get_hook_lineage_collector hookimpl",
    "airflow.registry": "ProvidersManager ProvidersManagerTaskRuntime",
    "airflow.sessions": _SESSIONS,
    "airflow.triggers": f"{_EVENTS} BaseEventTrigger BaseTrigger DateTimeTrigger StartTriggerArgs TimeDeltaTrigger",
    "sdk.exceptions": _DEFERRAL,
}
HOMES = {name: f"dagwright.{home}:{name}" for home, names in _NAMES_BY_HOME.items() for name in names.split()}
# Providers for Airflow 2 take these from it, and bring the packages that have them.
OF_OTHER_PACKAGES = {"yaml": "yaml", **{name: f"typing_extensions:{name}" for name in _TYPING.split()}}
HOMES |= OF_OTHER_PACKAGES | {
    "cache": "functools:cache",
    "cached_property": "functools:cached_property",
    "AirflowJsonEncoder": "dagwright.airflow.helpers:JsonEncoder",
    "MappedOperator": "dagwright.sdk.operators.mapped:MappedOperator",
    "RuntimeTaskInstance": "dagwright.runtime.instances:TaskInstance",
    "TaskInstanceKey": "dagwright.runtime.instances:TaskInstanceKey",
}

MODULES = {
    "airflow": "__version__",
    "airflow.version": "version",
    "airflow.{configuration,sdk,sdk.configuration}": "conf",
    "airflow.settings": "pod_mutation_hook",
    "airflow.{configuration,settings}": "AIRFLOW_HOME",
    "airflow.{exceptions,sdk.exceptions}": f"{_ERRORS} {_DEFERRAL}",
    "airflow.sdk._shared.configuration.exceptions": "AirflowConfigException",
    "airflow.providers.common.compat.sdk": (
        f"{_ERRORS} {_DEFERRAL} {_CALLING} Stats XCOM_RETURN_KEY conf get_hook_lineage_collector mask_secret "
        "poke_mode_only redact timeout"
    ),
    "airflow.providers.common.compat.assets": "Asset AssetAlias AssetAll AssetAny",
    "airflow.{lineage.hook,sdk.lineage,providers.common.compat.lineage.hook}": "get_hook_lineage_collector",
    "airflow.{stats,observability.stats,sdk.observability.stats}": "Stats",
    "airflow.{listeners,policies}": "hookimpl",
    "airflow.models.base": "ID_LEN",
    "airflow.{models.xcom,utils.xcom}": "MAX_XCOM_SIZE XCOM_RETURN_KEY",
    "airflow.{models,sdk.definitions._internal}.abstractoperator": "DEFAULT_QUEUE",
    "airflow.{models,sdk.definitions}.mappedoperator": "MappedOperator",
    "airflow.models.{taskinstance,taskinstancekey}": "TaskInstanceKey",
    "airflow.sdk.execution_time.task_runner": "RuntimeTaskInstance",
    "airflow.typing_compat": _TYPING,
    "airflow.compat.functools": "cache cached_property",
    "airflow.utils.json": "AirflowJsonEncoder",
    "airflow.{utils,sdk}.timezone": "convert_to_utc",
    "airflow.providers_manager": "ProvidersManager",
    "airflow.sdk.providers_manager_runtime": "ProvidersManagerTaskRuntime",
    "airflow.triggers.base": f"{_EVENTS} BaseEventTrigger BaseTrigger StartTriggerArgs",
    "airflow.{triggers,providers.standard.triggers}.temporal": "DateTimeTrigger TimeDeltaTrigger",
    "airflow.{sensors.base,sdk.bases.sensor}": "poke_mode_only",
    "airflow.{sdk.log,sdk.execution_time.secrets_masker,utils.log.secrets_masker}": "mask_secret redact",
    "airflow.{utils.types,sdk.definitions._internal.types}": _UNSET,
    "airflow.{utils,sdk,sdk._shared,providers.common.compat}.module_loading": _LOADING,
    "airflow.{utils,sdk.execution_time}.timeout": "timeout",
    "airflow.utils.{db,session}": _SESSIONS,
    "airflow.utils.operator_helpers": "context_to_airflow_vars determine_kwargs",
    "airflow.sdk.execution_time.context": "context_to_airflow_vars",
    "airflow.sdk.bases.decorator": "determine_kwargs",
    "airflow.{utils,sdk.definitions}.context": "context_merge",
    "airflow.utils": "yaml apply_defaults",
    "airflow.utils.hashlib_wrapper": "md5",
    "airflow.utils.helpers": _HELPERS,
    "airflow.utils.platform": "getuser",
    "airflow.utils.process_utils": "patch_environ",
    "airflow.utils.strings": "to_boolean",
}
