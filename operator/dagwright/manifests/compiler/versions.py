"""Tells from a file which version of Airflow it was written for, where the settings do not say."""

import sys

from dagwright.airflow.imports import used_by_file
from dagwright.manifests.compiler.sources import Sources

# Airflow 3 would refuse a file that has one of these.
_KEYWORDS_OF_2 = {"schedule_interval", "concurrency", "provide_context"}
_IMPORTS_OF_2 = ("airflow.contrib.", "_operator.", "_sensor.", "_hook.", ".dummy.", ".days_ago", ".apply_defaults")


def guess_version(sources: Sources) -> tuple[int | None, bool]:
    """The version, or None for a file that does not import Airflow, and whether it may as well be the other one."""
    if "airflow" not in sys.modules:
        return None, False
    has_sdk = any(name.startswith("airflow.sdk") for name in used_by_file)
    if has_sdk and any(path.startswith("airflow.sdk") for path in sources.imports(guarded_too=False)):
        return 3, False
    # These are the paths of Airflow 3, but `try` and the standard provider let Airflow 2 run the file too.
    may_be_3 = has_sdk or any(name.startswith("airflow.providers.standard.") for name in used_by_file)
    if may_be_3 and not _is_only_for_2(sources):
        return 3, True
    return 2, False


def _is_only_for_2(sources: Sources) -> bool:
    paths = (path for path in sources.imports(guarded_too=False) if path.startswith("airflow."))
    return sources.has_keyword(_KEYWORDS_OF_2) or any(part in path for path in paths for part in _IMPORTS_OF_2)
