"""Packages are installed in a pod that runs as no root and can write nowhere."""

from tests.runtime.runs import python
from tests.support.machine import HOST_IP
from tests.support.packages import PackageIndex, wheel

USES = """
    import os, subprocess, greet, sqlalchemy
    def main():
        assert os.getuid() and not os.access("/tmp", os.W_OK)
        assert subprocess.check_output(["greet"], text=True).strip() == greet.VERSION == "1"
"""


def test_requirements_come_from_the_index_that_a_secret_names(operator):
    kube = operator.kube
    main = {"name": "main", "securityContext": {"readOnlyRootFilesystem": True}}
    with PackageIndex(wheel("greet", "1", "sqlalchemy"), host=HOST_IP) as index:
        kube.apply({"kind": "Secret", "metadata": {"name": "index"}, "stringData": {"url": index.url}})
        env = {"PIP_INDEX_URL": {"secretKeyRef": {"name": "index", "key": "url"}}, "PIP_TRUSTED_HOST": HOST_IP}
        task = python("uses", USES, requirements=["greet==1"], env=env, podTemplate={"spec": {"containers": [main]}})
        kube.dag("packages", task)
        status = kube.finished(kube.trigger("packages"))
    assert status["phase"] == "Succeeded", status
