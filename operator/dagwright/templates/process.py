"""One worker process, as lines that go in and come out."""

import asyncio
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress


def command(memory_mib: int) -> list[str]:
    return [sys.executable, "-P", "-m", "dagwright.templates.worker", str(memory_mib)]


class WorkerProcess:
    _process: asyncio.subprocess.Process

    async def start(self, memory_mib: int) -> None:
        # In a session of its own, because Ctrl-C is for its parent to handle.
        self._process = await asyncio.create_subprocess_exec(
            *command(memory_mib), stdin=PIPE, stdout=PIPE, limit=memory_mib * 2**20, start_new_session=True
        )

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def write(self, data: bytes) -> None:
        """Waits while the pipe is full. If the process has ended, the next read says so."""
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            with suppress(ConnectionError):
                self._process.stdin.write(data)
                await self._process.stdin.drain()

    async def read_line(self) -> bytes:
        """With its newline, unless the process has ended."""
        assert self._process.stdout
        return await self._process.stdout.readline()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def wait(self) -> int:
        return await self._process.wait()
