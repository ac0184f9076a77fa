from airflow.plugins_manager import AirflowPlugin

from company.operators import CopyOperator


class CompanyPlugin(AirflowPlugin):
    name = "company"
    operators = [CopyOperator]
