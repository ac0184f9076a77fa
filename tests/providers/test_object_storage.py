"""`ObjectStoragePath`, on a file system that a provider opens with a connection."""

from tests.providers.commands import PACKAGES, run
from tests.runtime.runs import secret

# A provider whose file system keeps each connection's objects in the folder that is its host.
PROVIDER = {
    "vault-1.dist-info/METADATA": "Name: vault\nVersion: 1\n",
    "vault-1.dist-info/entry_points.txt": "[apache_airflow_provider]\nprovider_info = vault:describe\n",
    "vault.py": """
from airflow.sdk import BaseHook
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

schemes = ["az"]
def describe(): return {"package-name": "vault", "filesystems": ["vault"]}
def get_fs(conn_id): return DirFileSystem(BaseHook.get_connection(conn_id).host, LocalFileSystem(auto_mkdir=True))
""",
}
FILE = """
import os
from airflow.sdk import DAG, ObjectStoragePath, task

base = ObjectStoragePath("az://lake@bucket/in")
with DAG("paths"):

    @task
    def write():
        (base / "a.txt").write_text("rows")
        return base / "a.txt"

    @task
    def read(path):
        path.copy(path.with_name("b.txt"))
        return [str(path), path.bucket, path.key, path.with_name("b.txt").read_text(), path.size()]

    read(write())
    task(lambda: [name for name in os.environ if name.startswith("DAG_CONN_")], task_id="other")()
"""


def test_a_path_takes_its_connection_to_the_task_that_gets_it(packages, tmp_path):
    for name, text in PROVIDER.items():
        (path := tmp_path / "site-packages" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "paths.py").write_text(FILE)
    secrets = [secret("lake", type="az", host=str(tmp_path / "objects"))]
    result = run(tmp_path, tmp_path / "paths.py", secrets, PYTHONPATH=f"{tmp_path}/site-packages:{PACKAGES}")
    assert result.value("read") == ["az://lake@bucket/in/a.txt", "bucket", "in/a.txt", "rows", 4]
    assert ((tmp_path / "objects/bucket/in/b.txt").read_text(), result.value("other")) == ("rows", [])
