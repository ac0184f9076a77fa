"""Bash, pod and Docker operators do what they do in Airflow, or are refused with the way out."""

from tests.sdk.test_airflow_files import run


def test_commands_behave_as_in_airflow(tmp_path):
    result = run(tmp_path, "shell_2.py")

    assert [task["name"] for task in result.tasks if task["state"] != "success"] == ["reads_huge"], result.log[-9000:]
    assert "too long to keep" in result["reads_huge"]["message"]
    assert result.value("long") == result.value("long_in_python") == f"{1:06000}"
    assert (result.value("docker"), result.value("decorated")) == ("prod 2 a b", "x; $(y) z")


def test_a_subclass_may_change_its_pod_and_use_old_and_harmless_options(tasks):
    found = tasks("""
        from airflow.contrib.kubernetes.secret import Secret
        from airflow.contrib.kubernetes.volume import Volume
        from airflow.contrib.kubernetes.volume_mount import VolumeMount
        from airflow.kubernetes.pod import Resources
        from airflow.kubernetes.pod_runtime_info_env import PodRuntimeInfoEnv
        from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
        from airflow.providers.cncf.kubernetes.utils.pod_manager import OnFinishAction
        class Dbt(KubernetesPodOperator):
            def __init__(self, model, *args, **kwargs):
                super().__init__(*args, on_finish_action=OnFinishAction.KEEP_POD, config_file="/kube", **kwargs)
                self.image = "dbt:2"
                self.arguments += ["run", model]
                self.labels["team"] = "a"
                self.volumes.append(Volume("data", {"persistentVolumeClaim": {"claimName": "d"}}))
        with DAG("d"):
            Dbt(
                "sales", task_id="t", volume_mounts=[VolumeMount("data", "/d", None, True)], in_cluster=False,
                secrets=map(lambda key: Secret("env", key, "api", key), ["token"]), env_vars={"TOKEN": "none"},
                pod_runtime_info_envs=[PodRuntimeInfoEnv("IP", "status.podIP")], resources=Resources(limit_gpu=1),
                automount_service_account_token=False, termination_message_policy="FallbackToLogsOnError",
            )
    """)
    assert found["t"] == {
        "args": ["run", "sales"],
        "skipOnExitCode": [],
        "returns": "none",
        "priority": 1,
        "image": "dbt:2",
        "env": {
            "TOKEN": {"secretKeyRef": {"name": "api", "key": "token"}},
            "IP": {"fieldRef": {"fieldPath": "status.podIP"}},
        },
        "resources": {"limits": {"nvidia.com/gpu": "1"}},
        "podTemplate": {
            "metadata": {"labels": {"team": "a"}},
            "spec": {
                "automountServiceAccountToken": False,
                "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "d"}}],
                "containers": [
                    {"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/d", "readOnly": True}]}
                ],
            },
        },
    }


def test_the_settings_accept_a_namespace_and_give_the_variables_of_templated_resources(tasks):
    found = tasks(
        """
        with DAG("d", user_defined_filters={"asked": lambda amounts: {"requests": amounts}}):
            KubernetesPodOperator(task_id="own", image="i", namespace="data")
            KubernetesPodOperator(task_id="moved", image="i", namespace="composer-1",
                                  container_resources="{{ var.json.sizes.small | asked }}")
        """,
        namespace="data",
        pod_namespaces=["composer-*"],
        variables={"sizes": {"small": {"cpu": "1"}}},
    )
    assert found["moved"]["resources"] == {"requests": {"cpu": "1"}}


def test_dockers_arguments_become_the_pods(tasks):
    found = tasks(
        """
        from airflow.operators.docker_operator import DockerOperator
        with DAG("d", default_args={"auto_remove": True, "docker_conn_id": "docker_default"}):
            DockerOperator(
                task_id="t", image="etl:1", command="['load', '{{ ds }}']", api_version="auto", force_pull=True,
                environment={"A": 1, "B": None}, private_environment={"C": "{{ c }}"}, cpus=0.5, mem_limit="512m",
                user="1000:root", working_dir="/app", tty=True, network_mode="bridge", skip_on_exit_code=3,
                extra_hosts={"db": "10.0.0.1"}, volumes=["/srv/in/:/in:ro"], mount_tmp_dir=False,
                mounts=[{"Source": "my_data", "Target": "/data", "Type": "volume", "ReadOnly": False}],
            )
            task.docker(image="python:3", shm_size=2**30, environment={"A": "{{ ds }}"})(print)()
        """,
        docker_volumes={"/srv/in": "inbox"},
    )
    main = {
        "name": "main",
        "workingDir": "/app",
        "tty": True,
        "imagePullPolicy": "Always",
        "securityContext": {"runAsUser": 1000, "runAsGroup": 0},
        "volumeMounts": [
            {"name": "mount-0", "mountPath": "/data"},
            {"name": "mount-1", "mountPath": "/in", "readOnly": True},
        ],
    }
    claims = [
        {"name": f"mount-{n}", "persistentVolumeClaim": {"claimName": c}} for n, c in enumerate(["my-data", "inbox"])
    ]
    assert found["t"] == {
        "args": ["load", "{{ ds }}"],
        "returns": "lastLine",
        "skipOnExitCode": [3],
        "priority": 1,
        "image": "etl:1",
        "env": {"A": "1", "C": '{{ "{{ c }}" }}'},
        "resources": {"requests": {"cpu": "0.5"}, "limits": {"memory": "512Mi"}},
        "podTemplate": {
            "spec": {
                "containers": [main],
                "volumes": claims,
                "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["db"]}],
                "imagePullSecrets": [{"name": "docker-default"}],
            }
        },
    }
    function = found["print"]
    assert (function["image"], function["env"]) == ("python:3", {"A": "{{ ds }}", "AIRFLOW_TMP_DIR": "/tmp/airflow"})
    assert function["podTemplate"]["spec"]["volumes"][1]["emptyDir"] == {"medium": "Memory", "sizeLimit": "1Gi"}


def test_what_a_pod_cannot_do_is_refused_with_the_way_out(errors):
    found = errors("""
        from airflow.providers.docker.operators.docker import DockerOperator
        class Patched(KubernetesPodOperator):
            def build_pod_request_obj(self, context): ...
        with DAG("d", default_args={"image": "i"}):
            KubernetesPodOperator(task_id="a", namespace="other")
            KubernetesPodOperator(task_id="b", pod_template_dict={"metadata": {"namespace": "other"}})
            KubernetesPodOperator(task_id="c", cluster_context="eu")
            Patched(task_id="d")
            DockerOperator(task_id="e", volumes=["/srv:/srv"])
            DockerOperator(task_id="f", user="etl")
            DockerOperator(task_id="g", xcom_all=True)
            DockerOperator(task_id="h", command="echo it's")
            DockerOperator(task_id="i", network_mode="none")
    """)
    ways = ['pod_namespaces = ["other"]'] * 2 + ["Remove it", "to __init__", 'docker_volumes = {"/srv" = "CLAIM"}']
    ways += ["UID:GID", "the last line", "as a list", "NetworkPolicy"]
    assert [line for line, way in zip(found, ways, strict=True) if way not in line] == []
