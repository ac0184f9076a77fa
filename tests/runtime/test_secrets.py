"""A secret that the runtime knows of reaches the task, and not its log, its status or the database."""

from contextlib import closing

import pytest

from dagwright.core.records import AttemptRecord, Instance, RunRecord
from dagwright.store.database import Database
from dagwright.store.queries import select
from tests.runtime.runs import dag, python, run, secret
from tests.store.sample import logs_of

SECRETS = [
    "p@ss/word-1",
    "p%40ss%2Fword-1",
    "extra-token-2",
    "first-line-3",
    "second-line-3",
    "pushed-4",
    "returned-5",
    "whole-6",
]
TASKS = [
    python(
        "prints",
        """
        import logging, os, sys
        from dagwright import BaseHook
        def main(conn):
            found = BaseHook.get_connection("my_api")
            print("uri", found.get_uri(), os.environ["DAG_CONN_MY_API_URI"])
            logging.warning("logged %s", conn.my_api.password)
            sys.stdout.buffer.write(b"bytes " + found.password.encode() + b"\\n")
            for letter in "slowly " + found.password + "\\n":
                print(letter, end="", flush=True)
            print("key", os.environ["KEY"], repr(os.environ["KEY"]))
            print("rejoined", *os.environ["KEY"].split())
            print("almost p@ss", end="")
            return found.password == "p@ss/" + "word-1"
        """,
        connections=["my_api"],
        env={"KEY": {"secretKeyRef": {"name": "signing", "key": "pem"}}},
    ),
    python(
        "starts",
        """
        import asyncio, multiprocessing, os, subprocess, sys
        def echo(label, **options):
            return subprocess.run(["sh", "-c", f'echo {label} "$KEY"'], check=True, **options).stdout
        async def later():
            await (await asyncio.create_subprocess_shell('echo async "$KEY"')).wait()
        def main():
            echo("child")
            print("after the child")
            echo("passed on", stdout=sys.stderr)
            subprocess.run('echo merged "$KEY" >&2; seq 30000', shell=True, stderr=subprocess.STDOUT)
            asyncio.run(later())
            worker = multiprocessing.get_context("fork").Process(target=echo, args=["worker"])
            worker.start()
            worker.join()
            return [os.system('echo system "$KEY"; exit 3') >> 8, len(echo("kept", stdout=subprocess.PIPE))]
        """,
        env={"KEY": {"secretKeyRef": {"name": "signing", "key": "pem"}}},
    ),
    python(
        "inherits",
        """
        import multiprocessing, os
        def main():
            print("from a Secret", os.environ["S_TOKEN"])
            for method in ("spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    pool.apply(print, [method, os.environ["S_TOKEN"]])
            return [name for name in os.environ if name.endswith("_TOKEN") and name.startswith(("S_", "DAG_"))]
        """,
        envFrom=[{"prefix": "S_", "secretRef": {"name": "whole"}}],
    ),
    python(
        "crashes",
        """
        import ctypes, os
        def main():
            libc, token = ctypes.PyDLL(None), os.environ["TOKEN"]  # These calls hold the GIL.
            os.waitpid(os.posix_spawnp("echo", ["echo", "spawned", token], os.environ), 0)
            text = b"." * 200_000 + b"\\nlast words " + token.encode()
            libc.write(2, text, len(text))
            libc.abort()
        """,
        envFrom=[{"secretRef": {"name": "whole"}}],
    ),
    python(
        "raises",
        """
        from dagwright import Connection
        def main():
            raise ValueError("x" * 995 + Connection.get("my_api").password)
        """,
        connections=["my_api"],
    ),
    python("undeclared", "from dagwright import Connection\ndef main(): Connection.get('my_api')"),
    python(
        "pushes",
        """
        def main(ti):
            ti.xcom_push("token", "pushed" + "-4", sensitive=True)
            print("pushed", "pushed" + "-4")
            ti.sensitive = True
            return {"token": "returned" + "-5"}
        """,
    ),
    python(
        "pulls",
        """
        def main(ti):
            found = [ti.xcom_pull("pushes", key="token"), ti.xcom_pull("pushes")["token"]]
            print("pulled", *found)
            return [len(each) for each in found]
        """,
        dependsOn=["pushes"],
    ),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("secrets")


@pytest.fixture(scope="module")
def result(folder):
    api = secret("my-api", uri="https://app:p%40ss%2Fword-1@api/v1?region=europe&api_key=extra-token-2")
    return run(
        folder,
        dag(*TASKS),
        api,
        secret("whole", TOKEN="whole-6"),
        secret("signing", pem="first-line-3\nsecond-line-3\n"),
    )


def test_tasks_get_their_secrets(result):
    assert result.value("prints") is True
    assert result.value("inherits") == ["S_TOKEN"]
    assert result.value("pulls") == [8, 10]


def test_programs_keep_their_exit_codes_their_order_and_all_their_output(result):
    assert result.value("starts") == [3, len("kept first-line-3\nsecond-line-3\n\n")]
    lines = result.lines("[starts]")
    assert lines.index("child ***") < lines.index("after the child") < lines.index("30000") < lines.index("system")


def test_a_task_that_crashes_has_its_signal_and_a_traceback(result):
    assert "134, as after SIGABRT" in result.lines("crashes")
    assert "in main" in result.lines("[crashes]")


@pytest.mark.parametrize(
    "line",
    [
        "uri https://app:***@api/v1?region=europe&api_key=***",
        "logged ***",
        "bytes ***",
        "slowly ***",
        "key ***",
        "rejoined *** ***",
        "almost p@ss",
        "pushed ***",
        "pulled *** ***",
        "xxx***",
        *(f"{label} ***" for label in ("from a Secret", "spawn", "forkserver", "spawned", "last words")),
        *(f"{label} ***" for label in ("child", "passed on", "merged", "async", "worker", "system")),
    ],
)
def test_only_the_secret_is_masked(result, line):
    assert line in result.log


@pytest.mark.parametrize("text", [*SECRETS, "xp@ss"])
def test_no_secret_is_shown_or_stored(result, folder, text):
    stored = b"".join(path.read_bytes() for path in (folder / "home").rglob("*") if path.is_file())
    with closing(Database(f"sqlite:///{folder}/home/history.db", (folder / "home/key").read_bytes())) as database:
        messages = [each.message for kind in (RunRecord, Instance, AttemptRecord) for each in select(database, kind)]
        stored += b"".join([*logs_of(database), *map(str.encode, messages)])
    assert b"xxx***" in stored
    assert text.encode() not in stored + result.log.encode() + result.output.encode()


def test_a_task_gets_only_the_connections_that_it_lists(result):
    assert result.ending("undeclared") == ("failed", "NotFound")
    assert "add it to the task's `connections`" in result.lines("undeclared")
