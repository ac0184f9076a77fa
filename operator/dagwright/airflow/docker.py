"""Airflow's `DockerOperator` and `@task.docker`. Their container is the task's pod: see `compiling/containers.py`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dagwright.sdk.operators.pods import PodOperator
from dagwright.sdk.operators.python import PythonOperator

# The arguments that have an effect, with their defaults.
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("environment", "private_environment", "env_file", "docker_conn_id", "user", "working_dir")),
    **dict.fromkeys(("cpus", "mem_limit", "shm_size", "device_requests", "ulimits", "mounts", "volumes", "cap_add")),
    **dict.fromkeys(("network_mode", "ipc_mode", "hostname", "dns", "dns_search", "extra_hosts", "port_bindings")),
    **dict.fromkeys(("force_pull", "tty", "privileged", "xcom_all", "retrieve_output"), False),
    "mount_tmp_dir": True,
    "tmp_dir": "/tmp/airflow",
}
# How Airflow reaches Docker, and how that names, logs and removes the container.
_HOUSEKEEPING = (
    *("docker_url", "api_version", "timeout", "container_name", "labels", "auto_remove", "host_tmp_dir"),
    *("tls_ca_cert", "tls_client_cert", "tls_client_key", "tls_verify", "tls_hostname", "tls_ssl_version"),
    *("log_opts_max_size", "log_opts_max_file", "retrieve_output_path"),
)


class DockerArguments(PodOperator):
    more_arguments = (*_DEFAULTS, *_HOUSEKEEPING, "skip_exit_code")

    def __init__(self, **arguments: Any) -> None:
        own = {name: arguments.pop(name, _DEFAULTS.get(name)) for name in DockerArguments.more_arguments}
        super().__init__(**arguments)
        self.declaration.add_settings(skip_on_exit_code=own.pop("skip_exit_code"))
        self.image = self.declaration.settings.get("image")
        vars(self).update(own)
        self.environment = {} if own["environment"] is None else own["environment"]
        self.mounts = own["mounts"] or []

    @property
    def pod_arguments(self) -> dict[str, Any]:
        return {name: value for name in ("image", *_DEFAULTS) if (value := getattr(self, name)) is not None}


class DockerOperator(DockerArguments):
    """The result is the last line of the container's output."""

    runs_without_python = True
    template_fields: Sequence[str] = ("image", "command", "environment")
    template_ext: Sequence[str] = (".sh", ".bash")

    def __init__(self, *, command: Any = None, entrypoint: Any = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.command = command
        self.entrypoint = entrypoint


class DockerFunctionOperator(DockerArguments, PythonOperator):
    """`@task.docker`: a Python task that takes its container's arguments in Docker's spelling."""

    def __init__(
        self,
        *,
        python_command: str = "python3",
        expect_airflow: bool = True,
        serializer: str | None = None,
        use_dill: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.python_command = python_command

    @property
    def pod_arguments(self) -> dict[str, Any]:
        return {**super().pod_arguments, "python_command": self.python_command}
