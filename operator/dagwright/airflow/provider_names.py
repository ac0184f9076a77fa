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
_SESSIONS = "NEW_SESSION create_session provide_session"

_NAMES_BY_HOME = {
    "airflow.configuration": "AIRFLOW_HOME __version__ conf version",
    "airflow.connections": "BaseHook Connection",
    "airflow.errors": _ERRORS,
    "airflow.helpers": (
        f"{_HELPERS} {_UNSET} {_LOADING} {_CALLING} ID_LEN XCOM_RETURN_KEY getuser mask_secret md5 patch_environ "
        "pod_mutation_hook poke_mode_only redact timeout to_boolean"
    ),
    "airflow.observing": "Stats get_hook_lineage_collector hookimpl",
    "airflow.registry": "ProvidersManager ProvidersManagerTaskRuntime",
    "airflow.sessions": _SESSIONS,
    "airflow.triggers": f"{_EVENTS} BaseEventTrigger BaseTrigger DateTimeTrigger StartTriggerArgs TimeDeltaTrigger",
    "sdk.exceptions": _DEFERRAL,
}
HOMES = {name: f"dagwright.{home}:{name}" for home, names in _NAMES_BY_HOME.items() for name in names.split()}
HOMES["yaml"] = "yaml"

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
    "airflow.{models.xcom,utils.xcom}": "XCOM_RETURN_KEY",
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
