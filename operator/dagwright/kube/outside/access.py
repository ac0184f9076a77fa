"""The requests about one object of a `resource` task. Each is made once, with a token of the task's ServiceAccount."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from dagwright.core.failures import TaskError
from dagwright.core.names import label_value
from dagwright.core.resource.port import Submission
from dagwright.kube.accounts import Account, Accounts, Collection
from dagwright.kube.api import METADATA_ONLY, ApiError
from dagwright.kube.objects import Object
from dagwright.kube.shared_watches import Scope

# Decoding cannot be interrupted, and takes up to thirty times the text's size in memory.
LARGEST_OBJECT = 2 * 2**20
_TO_WATCH = ("get", "list", "watch")


class Access:
    """Its methods raise TaskError and ApiError, as those of `Accounts` do. `resolve` comes before the others."""

    collection: Collection

    def __init__(self, accounts: Accounts, submission: Submission) -> None:
        self._accounts, self._target = accounts, submission.target
        self.account = Account(submission.run.namespace, submission.target.account)
        self._request = partial(accounts.request, self.account)
        # Each task has its own, so that applying some fields does not remove those that another task has applied.
        self._manager = f"dagwright/{label_value(submission.run.dag)}/{label_value(submission.attempt.task)}"[:128]

    async def resolve(self) -> None:
        target = self._target
        self.collection = await self._accounts.collection(
            self.account, target.api_version, target.kind, target.namespace
        )
        if target.creates and self.collection.namespace is None:
            message = f"A {target.kind} belongs to no namespace, so it could not go with the DagRun"
            raise TaskError("InvalidManifest", f"{message}. Use `action: apply`")

    async def check_rights(self) -> None:
        """Before anything is sent, so that nothing is started that could not be followed or stopped."""
        target = self._target
        verbs = ("create", *_TO_WATCH, "delete") if target.creates else ("patch", *_TO_WATCH)
        # RBAC cannot allow a create by name.
        names = {verb: "" if verb == "create" else target.name for verb in verbs}
        if missing := [v for v in verbs if not await self._accounts.may(self.account, v, self.collection, names[v])]:
            listed = " or ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
            advice = "Bind a Role to it" + ", or name another in serviceAccountName" * (target.account == "default")
            raise TaskError("Forbidden", f"The {self.account} may not {listed} {self.collection}. {advice}")

    async def watch_scope(self) -> Scope:
        """The whole collection, unless the account may watch only this object."""
        is_whole = all([await self._accounts.may(self.account, verb, self.collection) for verb in ("list", "watch")])
        selectors = {} if is_whole else {"fieldSelector": f"metadata.name={self._target.name}"}
        as_account = partial(self._accounts.call, self.account)
        return Scope(self.collection.path(), selectors, lambda body: [body["metadata"]["name"]], as_account)

    async def send(self, manifest: Object) -> Object:
        """Gives the object's metadata."""
        params = {"fieldManager": self._manager, "fieldValidation": "Strict"}
        send = partial(self._request, body=manifest, headers=METADATA_ONLY, fenced=True)
        patch = partial(send, "PATCH", self.collection.path(self._target.name))
        if self._target.creates:
            answer = await send("POST", self.collection.path(), params=params)
        elif self._target.action == "apply":
            answer = await patch(params=params | {"force": "true"}, content_type="application/apply-patch+yaml")
        else:
            try:
                answer = await patch(params=params, content_type="application/strategic-merge-patch+json")
            except ApiError as error:
                if error.status != 415:  # A custom resource has no strategic merge.
                    raise
                answer = await patch(params=params, content_type="application/merge-patch+json")
        return dict(answer["metadata"])

    async def find(self) -> Object | None:
        """The metadata of the object that has the target's name."""
        found = await self._if_it_exists("GET", headers=METADATA_ONLY)
        return found and found["metadata"]

    async def read(self, before_decoding: Callable[[int], Awaitable[None]]) -> Object | None:
        """The whole object. Raises TooLargeError."""
        return await self._if_it_exists("GET", most_bytes=LARGEST_OBJECT, before_decoding=before_decoding)

    async def delete(self, uid: str) -> None:
        """In the foreground, so that the object stays until its pods have gone. By default a Job's would run on."""
        options = {"propagationPolicy": "Foreground", "preconditions": {"uid": uid}}
        await self._if_it_exists("DELETE", options, gone=(404, 409), headers=METADATA_ONLY)

    async def _if_it_exists(
        self, method: str, body: Any = None, gone: tuple[int, ...] = (404,), **options: Any
    ) -> Object | None:
        try:
            answer: Object = await self._request(method, self.collection.path(self._target.name), body, **options)
        except ApiError as error:
            if error.status in gone:
                return None
            raise
        return answer
