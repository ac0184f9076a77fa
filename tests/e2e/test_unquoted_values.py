"""What real kubectl makes of values without quotes is refused, or reported in the Dag's status."""

from tests.support.kube import condition

DAG = """
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: unquoted}
spec:
  params:
    note: {optional: true, schema: {type: string}}
    day: {default: "{{ ds }}"}
  tasks:
    - name: show
      env: {VERSION: 1.10, MODE: 0755, COUNTRY: NO, RETRIES: 3, QUOTED: "1.10", NOTE: "{{ params.note }}"}
      command: [sh, -c, 'test "$RETRIES $QUOTED $NOTE" = "3 1.10 None"']
      podTemplate:
        spec:
          volumes: [{name: data, emptyDir: {}}]
          containers: [{name: main, volumeMounts: [{name: data, mountPath: /data, subPath: "{{ run_id }}"}]}]
"""


def test_each_is_named_with_its_field_and_the_dag_runs(operator):
    kube = operator.kube
    refused = kube.kubectl("apply", "-f", "-", stdin=DAG + "      args: [1.10, 0755, NO]\n", check=False)
    assert all(f"spec.tasks[0].args[{at}]" in refused.stderr for at in range(3)), refused.stderr
    kube.kubectl("apply", "-f", "-", stdin=DAG)
    run = kube.trigger("unquoted", params={"note": None})
    said = condition(kube.wait_for("Dag", "unquoted", lambda dag: condition(dag, "Warning")), "Warning")["message"]
    for name, value in {"VERSION": "1.1", "MODE": "493", "COUNTRY": "false", "RETRIES": "3"}.items():
        assert f"tasks[0].env.{name}: arrives as {value}," in said
    assert ("QUOTED" in said, "params.day.default" in said) == (False, True)
    assert kube.finished(run)["phase"] == "Succeeded"
