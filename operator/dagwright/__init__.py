"""Airflow-style DAGs as Kubernetes resources.

Every task's pod loads this module, so each name below is imported only when it is first used.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dagwright.api.errors import ClientError as ClientError
    from dagwright.client.blocking import Client as Client
    from dagwright.sdk.assets import Asset as Asset
    from dagwright.sdk.assets import AssetAlias as AssetAlias
    from dagwright.sdk.assets import AssetAll as AssetAll
    from dagwright.sdk.assets import AssetAny as AssetAny
    from dagwright.sdk.assets import Metadata as Metadata
    from dagwright.sdk.callbacks import BaseNotifier as BaseNotifier
    from dagwright.sdk.connections import BaseHook as BaseHook
    from dagwright.sdk.connections import Connection as Connection
    from dagwright.sdk.context import get_current_context as get_current_context
    from dagwright.sdk.dags import DAG as DAG
    from dagwright.sdk.dags import dag as dag
    from dagwright.sdk.declaring import DeclarationError as DeclarationError
    from dagwright.sdk.decorators import asset as asset
    from dagwright.sdk.decorators import setup as setup
    from dagwright.sdk.decorators import task as task
    from dagwright.sdk.decorators import teardown as teardown
    from dagwright.sdk.exceptions import FailTask as FailTask
    from dagwright.sdk.exceptions import NotReady as NotReady
    from dagwright.sdk.exceptions import SkipTask as SkipTask
    from dagwright.sdk.exceptions import TaskFailure as TaskFailure
    from dagwright.sdk.files import File as File
    from dagwright.sdk.groups import TaskGroup as TaskGroup
    from dagwright.sdk.groups import task_group as task_group
    from dagwright.sdk.notify import Notify as Notify
    from dagwright.sdk.operators.base import BaseOperator as BaseOperator
    from dagwright.sdk.operators.base import EmptyOperator as EmptyOperator
    from dagwright.sdk.operators.bash import BashOperator as BashOperator
    from dagwright.sdk.operators.branching import BaseBranchOperator as BaseBranchOperator
    from dagwright.sdk.operators.branching import BranchPythonOperator as BranchPythonOperator
    from dagwright.sdk.operators.branching import LatestOnlyOperator as LatestOnlyOperator
    from dagwright.sdk.operators.branching import ShortCircuitOperator as ShortCircuitOperator
    from dagwright.sdk.operators.branching import SkipMixin as SkipMixin
    from dagwright.sdk.operators.http import HttpOperator as HttpOperator
    from dagwright.sdk.operators.http import HttpSensor as HttpSensor
    from dagwright.sdk.operators.other_dags import ExternalTaskSensor as ExternalTaskSensor
    from dagwright.sdk.operators.other_dags import TriggerDagRunOperator as TriggerDagRunOperator
    from dagwright.sdk.operators.pods import KubernetesPodOperator as KubernetesPodOperator
    from dagwright.sdk.operators.python import PythonOperator as PythonOperator
    from dagwright.sdk.operators.resources import ResourceOperator as ResourceOperator
    from dagwright.sdk.operators.sensors import BaseSensorOperator as BaseSensorOperator
    from dagwright.sdk.operators.sensors import BashSensor as BashSensor
    from dagwright.sdk.operators.sensors import FileSensor as FileSensor
    from dagwright.sdk.operators.sensors import PokeReturnValue as PokeReturnValue
    from dagwright.sdk.operators.sensors import PythonSensor as PythonSensor
    from dagwright.sdk.operators.sql import SQLExecuteQueryOperator as SQLExecuteQueryOperator
    from dagwright.sdk.operators.templates import TemplateTask as TemplateTask
    from dagwright.sdk.operators.waits import ApprovalOperator as ApprovalOperator
    from dagwright.sdk.operators.waits import DateTimeSensor as DateTimeSensor
    from dagwright.sdk.operators.waits import TimeDeltaSensor as TimeDeltaSensor
    from dagwright.sdk.operators.waits import TimeSensor as TimeSensor
    from dagwright.sdk.operators.waits import WaitSensor as WaitSensor
    from dagwright.sdk.params import Param as Param
    from dagwright.sdk.references import literal as literal
    from dagwright.sdk.relations import Label as Label
    from dagwright.sdk.relations import chain as chain
    from dagwright.sdk.relations import chain_linear as chain_linear
    from dagwright.sdk.relations import cross_downstream as cross_downstream
    from dagwright.sdk.results import XComArg as XComArg
    from dagwright.sdk.states import State as State
    from dagwright.sdk.states import TriggerRule as TriggerRule
    from dagwright.sdk.states import WeightRule as WeightRule
    from dagwright.sdk.timetables import AssetOrTimeSchedule as AssetOrTimeSchedule
    from dagwright.sdk.timetables import CronDataIntervalTimetable as CronDataIntervalTimetable
    from dagwright.sdk.timetables import CronTriggerTimetable as CronTriggerTimetable
    from dagwright.sdk.timetables import DeltaDataIntervalTimetable as DeltaDataIntervalTimetable
    from dagwright.sdk.timetables import DeltaTriggerTimetable as DeltaTriggerTimetable
    from dagwright.sdk.timetables import MultipleCronTriggerTimetable as MultipleCronTriggerTimetable
    from dagwright.sdk.variables import Variable as Variable
    from dagwright.sdk.webhooks import Webhook as Webhook

_EXPORTS = {
    "assets": "Asset AssetAlias AssetAll AssetAny Metadata",
    "callbacks": "BaseNotifier",
    "connections": "BaseHook Connection",
    "context": "get_current_context",
    "dags": "DAG dag",
    "declaring": "DeclarationError",
    "decorators": "asset setup task teardown",
    "exceptions": "FailTask NotReady SkipTask TaskFailure",
    "files": "File",
    "groups": "TaskGroup task_group",
    "notify": "Notify",
    "operators.base": "BaseOperator EmptyOperator",
    "operators.bash": "BashOperator",
    "operators.branching": "BaseBranchOperator BranchPythonOperator LatestOnlyOperator ShortCircuitOperator SkipMixin",
    "operators.http": "HttpOperator HttpSensor",
    "operators.pods": "KubernetesPodOperator",
    "operators.python": "PythonOperator",
    "operators.resources": "ResourceOperator",
    "operators.sensors": "BaseSensorOperator BashSensor FileSensor PokeReturnValue PythonSensor",
    "operators.sql": "SQLExecuteQueryOperator",
    "operators.templates": "TemplateTask",
    "operators.other_dags": "ExternalTaskSensor TriggerDagRunOperator",
    "operators.waits": "ApprovalOperator DateTimeSensor TimeDeltaSensor TimeSensor WaitSensor",
    "params": "Param",
    "references": "literal",
    "relations": "Label chain chain_linear cross_downstream",
    "results": "XComArg",
    "states": "State TriggerRule WeightRule",
    "timetables": (
        "AssetOrTimeSchedule CronDataIntervalTimetable CronTriggerTimetable DeltaDataIntervalTimetable "
        "DeltaTriggerTimetable MultipleCronTriggerTimetable"
    ),
    "variables": "Variable",
    "webhooks": "Webhook",
}
_HOMES = {name: f"dagwright.sdk.{module}" for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)
    # These need the installed package, which a task's pod may lack. So `import *` leaves them out.
    _HOMES |= {"Client": "dagwright.client.blocking", "ClientError": "dagwright.api.errors"}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'dagwright' has no attribute {name!r}")
        return getattr(__import__(_HOMES[name], fromlist=[name]), name)

    def __dir__():
        return __all__
