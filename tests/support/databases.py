"""Throwaway database servers, each with its own folder, port and password."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

from tests.support.machine import HOST_IP, eventually, free_port, program


class Server:
    stop_signal: signal.Signals

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="dagwright-database-"))
        self.port = free_port()
        self.password = secrets.token_hex(8)
        # Neither server agrees to run as root.
        self._process_options: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._process_options:
            shutil.chown(self.folder, "nobody")

    def __enter__(self) -> Self:
        self._initialise()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.process = self._spawn(self._command())
        eventually(lambda: self.process.poll() is not None or self._answers(), self._log, every=0.05)
        assert self.process.returncode is None, self._log()

    def stop(self) -> None:
        """Drops every connection. `start` brings the server back with its data."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **self._process_options)

    def _log(self) -> str:
        return (self.folder / "log").read_text()

    def _initialise(self) -> None:
        raise NotImplementedError

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _answers(self) -> bool:
        raise NotImplementedError


class Postgres(Server):
    stop_signal = signal.SIGINT

    def __init__(self, durable: bool = False) -> None:
        super().__init__()
        self._durable = durable

    @staticmethod
    def program(name: str) -> str:
        return program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))

    def new_database(self, tablespace: Path | None = None) -> str:
        name = f"test_{secrets.token_hex(4)}"
        if tablespace:
            self._execute(f"CREATE TABLESPACE {name} LOCATION '{tablespace}'")
        self._execute(f"CREATE DATABASE {name}" + (f" TABLESPACE {name}" if tablespace else ""))
        return self._url(name)

    def _url(self, database: str) -> str:
        return f"postgresql://test:{self.password}@{HOST_IP}:{self.port}/{database}"

    def _execute(self, statement: str) -> None:
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _initialise(self) -> None:
        (self.folder / "password").write_text(self.password)
        options = ["--username=test", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
        assert self._spawn([self.program("initdb"), "--no-sync", *options, "data"]).wait() == 0, self._log()
        (self.folder / "data/pg_hba.conf").write_text("host all,replication all all password\n")

    def _command(self) -> list[str]:
        address = ["-h", HOST_IP, "-p", str(self.port), "-k", ""]
        return [self.program("postgres"), "-D", "data", *address, "-c", f"fsync={self._durable}"]

    def _answers(self) -> bool:
        import psycopg

        try:
            self._execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


class Standby(Postgres):
    """A streaming replica, which takes connections and no writes."""

    def __init__(self, primary: Postgres) -> None:
        super().__init__()
        self._primary, self.password = primary, primary.password

    def promote(self) -> None:
        self._execute("SELECT pg_promote()")

    def _initialise(self) -> None:
        options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        copying = self._spawn([self.program("pg_basebackup"), "--dbname", self._primary._url("postgres"), *options])
        assert copying.wait() == 0, self._log()


class MariaDb(Server):
    stop_signal = signal.SIGTERM

    def new_database(self) -> str:
        name = f"test_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return f"mysql://test:{self.password}@{HOST_IP}:{self.port}/{name}"

    def _execute(self, statement: str) -> None:
        import pymysql

        with pymysql.connect(host=HOST_IP, port=self.port, user="test", password=self.password) as connection:
            connection.cursor().execute(statement)

    def _options(self) -> list[str]:
        small = ["--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
        return ["--no-defaults", f"--datadir={self.folder}/data", *small]

    def _initialise(self) -> None:
        (self.folder / "user.sql").write_text(f"GRANT ALL ON *.* TO test@'%' IDENTIFIED BY '{self.password}';\n")
        assert self._spawn([program("mariadb-install-db"), *self._options(), "--skip-test-db"]).wait() == 0, self._log()

    def _command(self) -> list[str]:
        address = [f"--bind-address={HOST_IP}", f"--port={self.port}", f"--socket={self.folder}/socket"]
        return [program("mariadbd", "/usr/sbin"), *self._options(), *address, f"--init-file={self.folder}/user.sql"]

    def _answers(self) -> bool:
        import pymysql

        try:
            self._execute("SELECT 1")
        except pymysql.OperationalError:
            return False
        return True
