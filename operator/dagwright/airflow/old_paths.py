"""Where the hooks, operators and sensors of Airflow 1.10 are in the provider packages, and their names there."""

from __future__ import annotations

import re

_GOOGLE, _AWS = "google.cloud", "amazon.aws"

# An old module's name, less its `_hook`, `_operator` or `_sensor`, with its provider and its module there.
_MOVES = {
    **{name: (name, name) for name in ("ftp", "http", "imap", "jdbc", "mongo", "oracle", "presto", "redis", "samba")},
    **{name: (name, name) for name in ("databricks", "datadog", "salesforce", "sftp", "snowflake", "ssh", "vertica")},
    **{name: (name, name) for name in ("grpc", "pagerduty", "papermill", "segment", "zendesk")},
    **{name: (f"apache.{name}", name) for name in ("cassandra", "druid", "hdfs", "hive", "pig", "pinot")},
    **{name: ("apache.spark", name) for name in ("spark_jdbc", "spark_sql", "spark_submit")},
    "discord_webhook": ("discord", "discord_webhook"),
    "jira": ("atlassian.jira", "jira"),
    "slack": ("slack", "slack"),
    "slack_webhook": ("slack", "slack_webhook"),
    "mssql": ("microsoft.mssql", "mssql"),
    "winrm": ("microsoft.winrm", "winrm"),
    "wasb": ("microsoft.azure", "wasb"),
    "check": ("common.sql", "sql"),
    "generic_transfer": ("common.sql", "generic_transfer"),
    "aws": (_AWS, "base_aws"),
    "aws_athena": (_AWS, "athena"),
    "aws_dynamodb": (_AWS, "dynamodb"),
    "aws_lambda": (_AWS, "lambda_function"),
    "awsbatch": (_AWS, "batch"),
    **dict.fromkeys(("aws_sns", "sns_publish"), (_AWS, "sns")),
    **dict.fromkeys(("aws_sqs", "aws_sqs_publish"), (_AWS, "sqs")),
    "ecs": (_AWS, "ecs"),
    **dict.fromkeys(
        ("emr", "emr_add_steps", "emr_create_job_flow", "emr_job_flow", "emr_step", "emr_terminate_job_flow"),
        (_AWS, "emr"),
    ),
    "redshift": (_AWS, "redshift_cluster"),
    **dict.fromkeys(
        ("s3", "s3_copy_object", "s3_delete_objects", "s3_file_transform", "s3_key", "s3_list"), (_AWS, "s3")
    ),
    **dict.fromkeys(
        ("sagemaker", *(f"sagemaker_{job}" for job in ("endpoint", "model", "training", "transform", "tuning"))),
        (_AWS, "sagemaker"),
    ),
    **dict.fromkeys(
        ("bigquery", "bigquery_check", "bigquery_get_data", "bigquery_table_delete"), (_GOOGLE, "bigquery")
    ),
    **dict.fromkeys(("dataflow", "gcp_dataflow"), (_GOOGLE, "dataflow")),
    **dict.fromkeys(("dataproc", "gcp_dataproc"), (_GOOGLE, "dataproc")),
    **dict.fromkeys(("gcs", "gcs_acl", "gcs_delete", "gcs_list"), (_GOOGLE, "gcs")),
    **dict.fromkeys(("pubsub", "gcp_pubsub"), (_GOOGLE, "pubsub")),
    "gcp_api_base": ("google.common", "base_google"),
    "gcp_compute": (_GOOGLE, "compute"),
    "gcp_container": (_GOOGLE, "kubernetes_engine"),
    "gcp_function": (_GOOGLE, "functions"),
    "gcp_spanner": (_GOOGLE, "spanner"),
    "gcp_sql": (_GOOGLE, "cloud_sql"),
    "gcp_transfer": (_GOOGLE, "cloud_storage_transfer_service"),
}
# The operators that are now under `transfers`.
_TRANSFERS = {
    **{f"{source}_to_gcs": (_GOOGLE, f"{source}_to_gcs") for source in ("bigquery", "gcs", "s3", "sftp", "sql")},
    **{f"{source}_to_gcs": (_GOOGLE, f"{source}_to_gcs") for source in ("mssql", "mysql", "postgres")},
    **{name: (_GOOGLE, name) for name in ("bigquery_to_bigquery", "bigquery_to_mysql", "gcs_to_sftp")},
    "file_to_gcs": (_GOOGLE, "local_to_gcs"),
    "gcs_download": (_GOOGLE, "gcs_to_local"),
    "gcs_to_bq": (_GOOGLE, "gcs_to_bigquery"),
    **{name: (_AWS, name) for name in ("dynamodb_to_s3", "gcs_to_s3", "mongo_to_s3", "redshift_to_s3")},
    **{name: (_AWS, name) for name in ("s3_to_redshift", "s3_to_sftp", "sftp_to_s3")},
}
# Classes with new names, once "GoogleCloudStorage" has become "GCS".
_RENAMED = {
    "AWSAthenaHook": "AthenaHook",
    "AWSAthenaOperator": "AthenaOperator",
    "AWSBatchOperator": "BatchOperator",
    "AwsDynamoDBHook": "DynamoDBHook",
    "AwsHook": "AwsBaseHook",
    "AwsLambdaHook": "LambdaHook",
    "AwsSnsHook": "SnsHook",
    "BigQueryOperator": "BigQueryExecuteQueryOperator",
    "BigQueryTableDeleteOperator": "BigQueryDeleteTableOperator",
    "BigQueryTableSensor": "BigQueryTableExistenceSensor",
    "BigQueryToCloudStorageOperator": "BigQueryToGCSOperator",
    "CheckOperator": "SQLCheckOperator",
    "ECSOperator": "EcsRunTaskOperator",
    "FileToGCSOperator": "LocalFilesystemToGCSOperator",
    "GCSDeleteOperator": "GCSDeleteObjectsOperator",
    "GCSDownloadOperator": "GCSToLocalFilesystemOperator",
    "GCSListOperator": "GCSListObjectsOperator",
    "GCSObjectSensor": "GCSObjectExistenceSensor",
    "GCSPrefixSensor": "GCSObjectsWithPrefixExistenceSensor",
    "GKEClusterCreateOperator": "GKECreateClusterOperator",
    "GKEClusterDeleteOperator": "GKEDeleteClusterOperator",
    "GKEPodOperator": "GKEStartPodOperator",
    "GoogleCloudBaseHook": "GoogleBaseHook",
    "IntervalCheckOperator": "SQLIntervalCheckOperator",
    "MsSqlToGCSOperator": "MSSQLToGCSOperator",
    "MySqlToGCSOperator": "MySQLToGCSOperator",
    "RedshiftToS3Transfer": "RedshiftToS3Operator",
    "S3ToRedshiftTransfer": "S3ToRedshiftOperator",
    "SQSHook": "SqsHook",
    "SQSPublishOperator": "SqsPublishOperator",
    "SQSSensor": "SqsSensor",
    "SimpleHttpOperator": "HttpOperator",
    "ThresholdCheckOperator": "SQLThresholdCheckOperator",
    "ValueCheckOperator": "SQLValueCheckOperator",
}


def successor(module: str) -> str | None:
    """The provider's module that has what this module of Airflow 1.10 had."""
    found = re.fullmatch(
        r"airflow(?:\.contrib)?\.(hooks|operators|sensors)\.(\w+?)(?:_hooks?|_operator|_sensor)?", module
    )
    if not found:
        return None
    kind, stem = found[1], found[2].lower()
    if kind == "operators" and stem in _TRANSFERS:
        return "airflow.providers.{}.transfers.{}".format(*_TRANSFERS[stem])
    return "airflow.providers.{1}.{0}.{2}".format(kind, *_MOVES[stem]) if stem in _MOVES else None


def new_name(name: str) -> str:
    """What a class of Airflow 1.10 is called in its provider."""
    name = name.replace("GoogleCloudStorage", "GCS")
    return _RENAMED.get(name, name)
