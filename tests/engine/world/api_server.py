"""As much of Kubernetes' API server as Dagwright relies on: uids, generations, finalizers, owners, quota, watches.

A stored object is never changed, only replaced, so that an event can carry it without a copy.
"""

from collections import defaultdict
from itertools import count

from dagwright.kube.api import ApiError
from dagwright.resources.values import format_time


def is_over(pod):
    return pod["status"].get("phase") in ("Succeeded", "Failed")


class ApiServer:
    def __init__(self, now):
        self.objects = defaultdict(dict)
        self.events = []
        self.pod_events = defaultdict(list)
        """What the scheduler and the kubelets have said, by the pod's name."""
        self.watchers = []
        """Each is called with the plural, the object, and whether it is gone."""
        self.pod_quota = None
        self.forbidden = set()
        """Pairs of a method and a plural."""
        self._now = now
        self._serial = count(1)

    def handle(self, method, path, body, params):
        namespace, plural, *rest = path.partition("/namespaces/")[2].split("/")
        if (method, plural) in self.forbidden:
            raise ApiError(403, "Forbidden", f"{plural} is forbidden: the operator cannot {method} it")
        if method == "POST":
            return self.create(plural, body | {"metadata": body["metadata"] | {"namespace": namespace}})
        if plural == "events":
            name = params["fieldSelector"].rpartition("=")[2]
            return {"items": self.pod_events[name]}
        if not rest:
            items = [each for each in self.all(plural) if _is_selected(each, params)]
            return {"metadata": {"resourceVersion": str(next(self._serial))}, "items": items}
        found = self.objects[plural].get(rest[0])
        if found is None:
            raise ApiError(404, "NotFound", f'{plural} "{rest[0]}" not found')
        if method == "DELETE":
            _require_uid(found, body.get("preconditions", {}).get("uid"), 409)
            return self.delete(plural, rest[0], body.get("gracePeriodSeconds"))
        if method == "PATCH":
            return self._patch_status(plural, found, body) if rest[1:] == ["status"] else self._patch_pod(found, body)
        return found

    def all(self, plural):
        return [body for _, body in sorted(self.objects[plural].items())]

    def create(self, plural, body):
        if plural == "events":
            self.events.append(body)
            return body
        name = body["metadata"]["name"]
        if plural == "pods":
            self._admit(name)
        if name in self.objects[plural]:
            raise ApiError(409, "AlreadyExists", f'{plural} "{name}" already exists')
        own = {"uid": f"uid-{next(self._serial)}"} | ({} if plural == "configmaps" else {"generation": 1})
        own |= {"creationTimestamp": format_time(self._now())} if plural == "dags" else {}
        made = self.store(plural, {"status": {}} | body | {"metadata": body["metadata"] | own})
        owners = {owner["uid"] for owner in body["metadata"].get("ownerReferences", ())}
        if owners and not any(run["metadata"]["uid"] in owners for run in self.objects["dagruns"].values()):
            self.delete(plural, name)
        return made

    def replace_spec(self, plural, name, spec):
        old = self.objects[plural][name]
        if spec != old["spec"]:
            self.change(plural, name, spec=spec, metadata={"generation": old["metadata"]["generation"] + 1})

    def change(self, plural, name, metadata=None, **parts):
        old = self.objects[plural][name]
        return self.store(plural, old | parts | {"metadata": old["metadata"] | (metadata or {})})

    def delete(self, plural, name, grace=None):
        metadata = (found := self.objects[plural][name])["metadata"]
        if plural != "pods" or is_over(found) or "nodeName" not in found["spec"]:
            grace = 0
        grace = min(30 if grace is None else grace, metadata.get("deletionGracePeriodSeconds", 30))
        if grace == metadata.get("deletionGracePeriodSeconds"):
            return found
        marks = {"deletionTimestamp": format_time(self._now() + grace), "deletionGracePeriodSeconds": grace}
        return self.change(plural, name, marks)

    def store(self, plural, body):
        metadata = body["metadata"] | {"resourceVersion": str(next(self._serial))}
        body = self.objects[plural][metadata["name"]] = body | {"metadata": metadata}
        if is_gone := metadata.get("deletionGracePeriodSeconds") == 0 and not metadata.get("finalizers"):
            del self.objects[plural][metadata["name"]]
        for watcher in list(self.watchers):
            watcher(plural, body, is_gone)
        if is_gone and plural == "dagruns":
            self._collect_garbage(metadata["uid"])
        return body

    def _collect_garbage(self, uid):
        for plural in ("pods", "configmaps", "jobs", "widgets", "services"):
            for each in self.all(plural):
                if any(owner["uid"] == uid for owner in each["metadata"].get("ownerReferences", ())):
                    self.delete(plural, each["metadata"]["name"])

    def _admit(self, name):
        """This comes before the check of the name, as in Kubernetes."""
        if self.pod_quota is None:
            return
        if (used := sum(not is_over(pod) for pod in self.objects["pods"].values())) >= self.pod_quota:
            amounts = f"requested: pods=1, used: pods={used}, limited: pods={self.pod_quota}"
            raise ApiError(403, "Forbidden", f'pods "{name}" is forbidden: exceeded quota: pods, {amounts}')

    def _patch_status(self, plural, found, operations):
        given = {operation["path"]: operation["value"] for operation in operations}
        _require_uid(found, given["/metadata/uid"], 422)
        if given.get("/metadata/generation") not in (None, found["metadata"]["generation"]):
            raise ApiError(422, "Invalid", "The generation does not match")
        return self.change(plural, found["metadata"]["name"], status=given["/status"])

    def _patch_pod(self, pod, patch):
        _require_uid(pod, patch["metadata"]["uid"], 422)
        dropped = patch["metadata"].get("$deleteFromPrimitiveList/finalizers", ())
        finalizers = [each for each in pod["metadata"]["finalizers"] if each not in dropped]
        spec = pod["spec"] | patch.get("spec", {})
        return self.change("pods", pod["metadata"]["name"], {"finalizers": finalizers}, spec=spec)


def _require_uid(found, uid, status):
    if uid not in (None, found["metadata"]["uid"]):
        raise ApiError(status, "Conflict", "The uid does not match")


def _is_selected(body, params):
    """Knows the two selectors in use: that a label exists, and that the phase is none of some."""
    label, phases = params.get("labelSelector"), params.get("fieldSelector", "").split(",")
    has_label = not label or label in body["metadata"].get("labels", {})
    return has_label and f"status.phase!={body['status'].get('phase')}" not in phases
