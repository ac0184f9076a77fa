"""An operator with namespaces and a database of its own, for the benchmarks that kill it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.cluster import connect
from tests.support.databases import Postgres
from tests.support.images import task_image
from tests.support.machine import unique
from tests.support.operator import Operator


@contextmanager
def staged_operator(postgresql: bool) -> Iterator[Operator]:
    """Not yet started."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dagwright-bench-")))
        url = f"sqlite:///{folder}/dagwright.db"
        if postgresql:
            url = cleanup.enter_context(Postgres(durable=True)).new_database()
        kube, own = connect(os.environ["TEST_KUBECONFIG"]).within(unique("bench")), unique("bench")
        kube.create_namespaces(kube.namespace, own)
        for namespace in (kube.namespace, own):
            cleanup.callback(kube.remove_namespace, namespace)
        operator = Operator(kube, own, folder, url, {"pods": {"image": task_image()}})
        cleanup.callback(operator.kill)
        yield operator
