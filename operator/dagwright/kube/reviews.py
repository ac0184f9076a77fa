"""Asks the API server whom a token belongs to. Answers are cached, so that a busy task costs one review."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

import orjson

from dagwright.core.failures import TaskError
from dagwright.kube.api import Api, ApiError
from dagwright.kube.objects import Object
from dagwright.kube.pod_specs import AUDIENCE
from dagwright.resources.base import GROUP

K = TypeVar("K")
V = TypeVar("V")

_KEPT = 5000
_LONGEST_TOKEN = 8192
# A refusal is cached only briefly: the API server also refuses a good token when it fails to look up its pod.
_REFUSAL_SECONDS = 1
# Kubernetes issues no token for under ten minutes. The client asks for a new one each minute.
_HISTORY_TOKEN_SECONDS = 120


class PodIdentity(NamedTuple):
    namespace: str
    name: str
    uid: str


class _Cache(Generic[K, V]):
    def __init__(self, ask: Callable[[K], Awaitable[V]], seconds: float) -> None:
        self._ask, self._seconds = ask, seconds
        self._answers: dict[K, tuple[float, V]] = {}

    async def get(self, question: K) -> V:
        if (kept := self._answers.get(question)) and kept[0] > time.monotonic():
            return kept[1]
        answer = await self._ask(question)
        self._answers[question] = time.monotonic() + (self._seconds if answer else _REFUSAL_SECONDS), answer
        if len(self._answers) > _KEPT:
            del self._answers[next(iter(self._answers))]
        return answer


class Reviews:
    def __init__(self, api: Api, history_audience: str) -> None:
        self._api, self._history_audience = api, history_audience
        self._limit = asyncio.Semaphore(16)
        # Whether the pod is still a live attempt is checked at every request, by the engine.
        self._pods = _Cache(self._pod_of, 600)
        self._readers = _Cache(self._may_read, 10)
        self._scrapers = _Cache(self._may_scrape, 60)

    async def pod_of(self, token: str) -> PodIdentity:
        pod = await self._pods.get(token) if len(token) <= _LONGEST_TOKEN else None
        if pod is None:
            raise TaskError("Unauthorized", f"This is not a pod's token for the audience {AUDIENCE}")
        return pod

    async def may_read_history(self, token: str, namespace: str) -> bool:
        """Only a fresh token counts, so that one stops working soon after its holder may no longer ask for more."""
        is_fresh = len(token) <= _LONGEST_TOKEN and time.time() - _issued_at(token) < _HISTORY_TOKEN_SECONDS
        return is_fresh and await self._readers.get((token, namespace))

    async def may_read_metrics(self, token: str) -> bool:
        return len(token) <= _LONGEST_TOKEN and await self._scrapers.get(token)

    async def _pod_of(self, token: str) -> PodIdentity | None:
        user = await self._user_of(token, AUDIENCE)
        extra = user.get("extra", {})
        names, uids = (extra.get(f"authentication.kubernetes.io/pod-{field}") for field in ("name", "uid"))
        if not (names and uids and user["username"].startswith("system:serviceaccount:")):
            return None
        return PodIdentity(user["username"].split(":")[2], names[0], uids[0])

    async def _may_read(self, question: tuple[str, str]) -> bool:
        token, namespace = question
        wanted = {"namespace": namespace, "verb": "get", "group": GROUP, "resource": "dagruns"}
        return await self._may(await self._user_of(token, self._history_audience), resourceAttributes=wanted)

    async def _may_scrape(self, token: str) -> bool:
        return await self._may(await self._user_of(token), nonResourceAttributes={"verb": "get", "path": "/metrics"})

    async def _may(self, user: Object, **attributes: Object) -> bool:
        if not user:
            return False
        spec = {"user": user["username"], "groups": user.get("groups"), **attributes}
        return bool((await self._review("authorization.k8s.io/v1/subjectaccessreviews", spec))["allowed"])

    async def _user_of(self, token: str, *audiences: str) -> Object:
        """With no audience, the token must be one for the API server."""
        status = await self._review("authentication.k8s.io/v1/tokenreviews", {"token": token, "audiences": audiences})
        is_valid = status.get("authenticated") and set(audiences) <= set(status.get("audiences", ()))
        return status["user"] if is_valid else {}

    async def _review(self, kind: str, spec: Object) -> Object:
        try:
            async with self._limit:
                review = await self._api.request("POST", f"/apis/{kind}", {"spec": spec}, timeout=10)
        except ApiError as error:
            raise TaskError("Unavailable", f"Cannot check the token: {error.message}") from None
        return dict(review["status"])


def _issued_at(token: str) -> float:
    """By the token's own claim, which the review then proves. 0 if it has none."""
    try:
        return float(orjson.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["iat"])
    except (ValueError, LookupError, TypeError):
        return 0
