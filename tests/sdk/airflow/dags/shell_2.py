"""Commands that check themselves: each task succeeds only if it behaves as it does in Airflow."""

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.docker.operators.docker import DockerOperator

CHECKS = {
    "empty": {"bash_command": "set -- run {{ dag_run.conf.get('flags', '') }}; [ $# = 1 ]"},
    "joined": {"bash_command": "set -- {{ params.tables | join(' ') }} '{{ params.odd }}'; [ $# = 4 ]"},
    "long": {"bash_command": "printf '%06000d\\n' 1"},
    "huge": {"bash_command": "printf '%02000000d\\n' 1"},
    "own_env": {"bash_command": '[ "$A/$HOME" = 1/ ] && ! printenv PATH', "env": {"A": "1"}},
    "added_env": {"bash_command": '[ "$A" = 1 ] && [ -n "$HOME" ]', "env": {"A": "1"}, "append_env": True},
}


def ignore(context):
    pass


with DAG("shell", schedule=None, params={"tables": ["a", "b/c", "d"], "odd": "x; $(y) z"}):

    @task
    def settings():
        return {"STAGE": "prod"}

    @task
    def flags():
        return "-d 'a b'"

    @task.bash(env={"A": "{{ params.odd }}"})
    def decorated():
        return 'set -- {{ params.tables | join(\' \') }}; [ "$#/$HOME" = 3/ ] && echo "$A"'

    scripts = {name: BashOperator(task_id=name, **check) for name, check in CHECKS.items()}
    for name, check in CHECKS.items():
        BashOperator(task_id=f"{name}_in_python", on_success_callback=ignore, **check)
    scripts["huge"] >> BashOperator(task_id="reads_huge", bash_command="echo '{{ ti.xcom_pull('huge') }}'")
    found, given = settings(), flags()
    BashOperator(task_id="env_of_result", bash_command='[ "$STAGE/$HOME" = prod/ ]', env=found)
    decorated()
    given >> DockerOperator(
        task_id="docker",
        image="busybox:1.36",
        entrypoint="sh -c",
        command=f"""'echo first; echo "$STAGE $# $2"' - {given}""",
        environment=found,
    )
    KubernetesPodOperator(
        task_id="dependent_env",
        image="busybox:1.36",
        env_vars={"Z": "db", "URL": "pg://$(Z)/$(B)", "B": "{{ params.odd }}", "y": "secret"},
        cmds=["sh", "-c", '[ "$URL $1 $2" = \'pg://db/$\'"(B) --host=db $B" ]', "-"],
        arguments=["--host=$(Z)", "{{ params.odd }}"],
    )
