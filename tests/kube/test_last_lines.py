"""Reading a command's last line from a log that the node has stored in pieces."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from dagwright.core.outcomes import Ending, Observation, Stage
from dagwright.kube.last_lines import with_last_line

LARGEST = 2**17
POD = {"metadata": {"namespace": "default", "name": "pod"}, "spec": {"containers": [{"name": "main"}]}}


class Node:
    def __init__(self, lines, piece):
        self.pieces = [(line + b"\n")[at : at + piece] for line in lines for at in range(0, len(line) + 1, piece)]
        self.most_sent = 0

    @asynccontextmanager
    async def open(self, method, path, params):
        log = b"".join(self.pieces[-int(params.get("tailLines", 0)) :])[: int(params.get("limitBytes", 2**40))]
        self.most_sent = max(self.most_sent, len(log))
        yield SimpleNamespace(read=lambda: asyncio.sleep(0, log))


@pytest.mark.parametrize("piece", [8192, 16384, 2**18, 2**30])
@pytest.mark.parametrize(("length", "is_cut"), [(5, False), (LARGEST - 10, False), (20 * LARGEST, True)])
def test_the_line_is_found_and_little_is_read_however_large_the_pieces_are(piece, length, is_cut):
    node = Node([b"x" * LARGEST] * 40 + [b"y" * length], piece)

    seen = asyncio.run(with_last_line(node, POD, Observation(Stage.ENDED, "uid", ending=Ending.EXITED), LARGEST))

    assert seen.is_cut if is_cut else (seen.returned, seen.is_cut) == ("y" * length + "\n", False)
    assert node.most_sent < 3 * LARGEST
