"""Airflow's `conf`. An option is the environment variable that Airflow reads for it, `AIRFLOW__SECTION__KEY`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from dagwright.airflow.errors import AirflowConfigException

# The Airflow that providers take themselves to be running on.
__version__ = version = "3.4.1"

_REQUIRED: Any = object()
# The options that providers read with no fallback, where Airflow's default is right for any deployment.
_DEFAULTS = {
    ("core", "default_timezone"): "utc",
    ("core", "unit_test_mode"): "False",
    # Cosmos would keep these caches in variables, which top-level code cannot set.
    ("cosmos", "enable_cache_dbt_ls"): "False",
    ("cosmos", "enable_cache_dbt_yaml_selectors"): "False",
    ("logging", "base_log_folder"): "/opt/airflow/logs",
    ("operators", "default_deferrable"): "False",
    ("operators", "default_owner"): "airflow",
    ("operators", "default_queue"): "default",
    ("kubernetes_executor", "enable_tcp_keepalive"): "True",
    ("kubernetes_executor", "logs_task_metadata"): "False",
    ("kubernetes_executor", "tcp_keep_cnt"): "6",
    ("kubernetes_executor", "tcp_keep_idle"): "120",
    ("kubernetes_executor", "tcp_keep_intvl"): "30",
    ("kubernetes_executor", "verify_ssl"): "True",
    ("kubernetes_executor", "worker_container_repository"): "",
    ("kubernetes_executor", "worker_container_tag"): "",
}
BOOLEANS = {**dict.fromkeys(("t", "true", "1"), True), **dict.fromkeys(("f", "false", "0"), False)}


def conf_variable(section: str, key: str) -> str:
    return f"AIRFLOW__{section.replace('.', '_')}__{key}".upper()


def _text(section: str, key: str) -> str | None:
    return os.environ.get(conf_variable(section, key), _DEFAULTS.get((section.lower(), key.lower())))


def _read(section: str, key: str, fallback: Any, parse: Callable[[str], Any], expected: str) -> Any:
    text = _text(section, key)
    if text is None and fallback is _REQUIRED:
        raise AirflowConfigException(
            f"Airflow's option [{section}] {key} has no value. Set {key} under [conf.{section}] in dagwright.toml"
        )
    if text is None:
        return parse(fallback) if isinstance(fallback, str) else fallback
    try:
        return parse(text)
    except (KeyError, ValueError):
        raise AirflowConfigException(f"{conf_variable(section, key)} must be {expected}") from None


class Configuration:
    def get(self, section: str, key: str, fallback: Any = _REQUIRED, **_: Any) -> Any:
        return _read(section, key, fallback, str, "text")

    get_mandatory_value = get

    def getboolean(self, section: str, key: str, fallback: Any = _REQUIRED, **_: Any) -> Any:
        return _read(section, key, fallback, lambda text: BOOLEANS[text.strip().lower()], "true or false")

    def getint(self, section: str, key: str, fallback: Any = _REQUIRED, **_: Any) -> Any:
        return _read(section, key, fallback, int, "a whole number")

    def getfloat(self, section: str, key: str, fallback: Any = _REQUIRED, **_: Any) -> Any:
        return _read(section, key, fallback, float, "a number")

    def getjson(self, section: str, key: str, fallback: Any = None, **_: Any) -> Any:
        return _read(section, key, fallback, lambda text: json.loads(text or "null"), "JSON")

    def getlist(self, section: str, key: str, delimiter: str = ",", fallback: Any = _REQUIRED, **_: Any) -> Any:
        return _read(section, key, fallback, lambda text: [part.strip() for part in text.split(delimiter)], "a list")

    def getimport(self, section: str, key: str, fallback: Any = _REQUIRED, **_: Any) -> Any:
        from dagwright.airflow.helpers import import_string

        return _read(section, key, fallback, lambda path: import_string(path) if path else None, "a dotted path")

    def has_option(self, section: str, option: str, **_: Any) -> bool:
        return _text(section, option) is not None


conf = Configuration()


def __getattr__(name: str) -> str:
    """`AIRFLOW_HOME` is read on use. Its default is that of Airflow's image, and so the same wherever a file loads."""
    if name != "AIRFLOW_HOME":
        raise AttributeError(name)
    return os.environ.get(name, "/opt/airflow")
