"""A worker's loop. A job is a line of JSON, whose `folder` gets the files `log` and `result.json`."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

Job = dict[str, Any]
Result = dict[str, Any]


def serve(prepare: Callable[[], Callable[[Job], Result]]) -> None:
    jobs, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    perform = prepare()
    for line in jobs:
        job = json.loads(line)
        folder = Path(job["folder"])
        with (folder / "log").open("ab") as log, mock.patch.dict(os.environ, job["environment"]):
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            os.chdir(folder)
            try:
                result = perform(job)
            except Exception:
                result = {"crashed": traceback.format_exc()}
            sys.stdout.flush()
            sys.stderr.flush()
        (folder / "result.json").write_text(json.dumps(result))
        print(file=answers, flush=True)
