"""`dagwright release-pods`, which the chart runs after an uninstall."""

import asyncio

import click

from dagwright.cli.errors import UnreachableError
from dagwright.kube.api import ApiError, connect, path_of
from dagwright.kube.pods import remove_finalizer
from dagwright.resources.base import TASK_LABEL


@click.command("release-pods")
@click.option("--namespace", "namespaces", multiple=True, metavar="NS", help="A namespace that the operator watched.")
@click.option("--cluster-wide", is_flag=True, help="It watched all of them.")
@click.option("--deployment", required=True, metavar="NS/NAME", help="The operator. While it exists, nothing is done.")
def release_pods(namespaces: tuple[str, ...], cluster_wide: bool, deployment: str) -> None:
    """Take Dagwright's finalizer off the task pods of an operator that is gone, so that they can be deleted.

    The pods stay, and an operator that is installed later reads their outcomes.
    """
    home, _, name = deployment.partition("/")
    if not (home and name):
        raise click.BadParameter("write it as NS/NAME", param_hint="--deployment")
    if bool(namespaces) == cluster_wide:
        raise click.UsageError("Give --namespace or --cluster-wide")

    async def release() -> str:
        async with await connect() as api:
            operator = await api.retry_until_done("GET", path_of("deployments", home, name), accept=(404,))
            if operator and "deletionTimestamp" not in operator["metadata"]:
                return f"Released no pods, since the operator {deployment} still exists"
            count = 0
            for namespace in [None] if cluster_wide else namespaces:
                path, wanted = path_of("pods", namespace), {"labelSelector": TASK_LABEL}
                pods = await api.retry_until_done("GET", path, params=wanted, accept=(403, 404))
                for metadata in (pod["metadata"] for pod in (pods["items"] if pods else ())):
                    await remove_finalizer(
                        api, path_of("pods", metadata["namespace"], metadata["name"]), metadata["uid"]
                    )
                    count += 1
            return f"Released {count} pods"

    try:
        click.echo(asyncio.run(release()))
    except ApiError as error:
        raise UnreachableError(error.message) from None
