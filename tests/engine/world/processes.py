"""Real worker processes on virtual time: the loop blocks while one works, so its work takes no time at all."""

import contextlib
import subprocess

from dagwright.templates.process import WorkerProcess, command


class BlockingProcess(WorkerProcess):
    def __init__(self):
        self.bytes_written = 0
        self._popen = None

    async def start(self, memory_mib):
        self._popen = subprocess.Popen(command(memory_mib), stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    @property
    def is_alive(self):
        return self._popen.poll() is None

    async def write(self, data):
        self.bytes_written += len(data)
        with contextlib.suppress(BrokenPipeError):
            self._popen.stdin.write(data)
            self._popen.stdin.flush()

    async def read_line(self):
        return self._popen.stdout.readline()

    def kill(self):
        with contextlib.suppress(BrokenPipeError), self._popen:
            self._popen.kill()

    async def wait(self):
        return self._popen.wait()


class Processes:
    def __init__(self):
        self.started = []

    def new(self):
        self.started.append(BlockingProcess())
        return self.started[-1]

    @property
    def bytes_written(self):
        return sum(process.bytes_written for process in self.started)

    def close(self):
        for process in self.started:
            process.kill()
