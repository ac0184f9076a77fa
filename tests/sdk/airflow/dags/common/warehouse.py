from airflow.hooks.base import BaseHook

CONNECTION = "warehouse_db"


def kind():
    from .naming import shout

    return shout(BaseHook.get_connection(CONNECTION).conn_type)
