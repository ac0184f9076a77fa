"""What `resource` tasks meet: ServiceAccounts with tokens and rights, three kinds, and a controller with a ledger.

A Job or a Widget runs for its `spec.seconds`, and fails if it has `spec.fails`. Task pods are kept apart from theirs.
"""

from collections import Counter
from itertools import count

from dagwright.core.merging import merge
from dagwright.kube.api import ApiError

KINDS = {"batch/v1": "Job", "example.com/v1": "Widget", "v1": "Service"}
PLURALS = ("jobs", "widgets", "services")
PODS = "ownedpods"
ALL_VERBS = frozenset(("create", "get", "list", "watch", "patch", "delete"))


class Outside:
    def __init__(self, server, loop):
        self.accounts = {"default": set(ALL_VERBS)}
        self.quota = None
        self.created, self.running, self.most_at_once = [], {}, 0
        self.requests = Counter()
        self.on_start = lambda body: None
        self._server, self._loop, self._tokens, self._serial, self._seen = server, loop, {}, count(), set()
        server.watchers.append(self._notice)

    def names(self):
        return [name for plural in PLURALS for name in self._server.objects[plural]]

    def handle(self, method, path, body, params, bearer):
        """Passes on to the API server whatever is not about these."""
        steps = path.partition("/namespaces/")[2].split("/")[1:]
        if steps[:1] == ["serviceaccounts"]:
            return self._new_token(steps[1], body["spec"]["expirationSeconds"])
        if steps == ["pods"] and params.get("labelSelector", "").startswith("!"):
            return self._server.handle(method, f"{path[:-4]}{PODS}", body, {})
        if not bearer:
            assert not set(steps[:1]) & set(PLURALS), "The operator has used its own rights"
            return self._server.handle(method, path, body, params)
        if path.endswith("reviews"):
            return {"status": {"allowed": body["spec"]["resourceAttributes"]["verb"] in self._rights(bearer)}}
        if not steps:
            kind = KINDS.get(path.split("/", 2)[2])
            served = {"kind": kind, "namespaced": True, "verbs": sorted(ALL_VERBS)}
            return {"resources": [served | {"name": f"{kind}s{sub}".lower()} for sub in ("", "/status") if kind]}
        verb = {"POST": "create", "GET": "get" if steps[1:] else "list"}.get(method, method.lower())
        self.authorize(bearer, verb)
        return self._act(verb, path, body, params, *steps)

    def authorize(self, bearer, verb):
        self.requests[verb] += 1
        if verb not in self._rights(bearer):
            raise ApiError(403, "Forbidden", f"forbidden: the account cannot {verb}")

    def add_pod(self, owner, phase, state):
        reference = {"kind": owner["kind"], **{field: owner["metadata"][field] for field in ("name", "uid")}}
        metadata = {
            "name": f"{reference['name']}-pod",
            "uid": f"pod-{reference['uid']}",
            "ownerReferences": [reference],
        }
        spec = {"nodeName": "node", "containers": [{"name": "work", "resources": {"limits": {"memory": "8Mi"}}}]}
        status = {"phase": phase, "containerStatuses": [{"name": "work", "state": state}]}
        self._server.store(PODS, {"metadata": metadata, "spec": spec, "status": status})

    def _new_token(self, account, seconds):
        self.requests["token"] += 1
        if account not in self.accounts:
            raise ApiError(404, "NotFound", f'serviceaccounts "{account}" not found')
        self._tokens[token := f"token-{next(self._serial)}"] = account, self._loop.time() + seconds
        return {"status": {"token": token}}

    def _rights(self, bearer):
        account, expiry = self._tokens[bearer]
        if account not in self.accounts or self._loop.time() > expiry:
            raise ApiError(401, "Unauthorized", "Unauthorized")
        return self.accounts[account]

    def _act(self, verb, path, body, params, plural, name=None):
        server = self._server
        if verb == "create" and self.quota is not None and (used := len(server.objects[plural])) >= self.quota:
            amounts = f"requested: count=1, used: count={used}, limited: count={self.quota}"
            raise ApiError(403, "Forbidden", f"{plural} is forbidden: exceeded quota: objects, {amounts}")
        if verb == "create" or (verb == "patch" and "force" in params and name not in server.objects[plural]):
            if "typo" in body.get("spec", {}):
                raise ApiError(400, "BadRequest", 'strict decoding error: unknown field "spec.typo"')
            return server.create(plural, body)
        found = server.handle("GET", path, {}, {})
        if verb == "patch":
            return server.change(plural, name, spec=merge(found["spec"], body["spec"]))
        if verb == "delete":
            assert body["propagationPolicy"] == "Foreground"
            if body["preconditions"]["uid"] != found["metadata"]["uid"]:
                raise ApiError(409, "Conflict", "The uid does not match")
            server.change(plural, name, {"finalizers": ["foregroundDeletion"]})
            self._later(1, plural, found, lambda: server.change(plural, name, {"finalizers": []}))
            return server.delete(plural, name)
        return found

    def _later(self, seconds, plural, body, act):
        def if_still_there():
            found = self._server.objects[plural].get(body["metadata"]["name"])
            if found and found["metadata"]["uid"] == body["metadata"]["uid"]:
                act()

        self._loop.call_later(seconds, if_still_there)

    def _notice(self, plural, body, is_gone):
        if plural not in PLURALS:
            return
        uid, spec = body["metadata"]["uid"], body.get("spec", {})
        if uid not in self._seen:
            self._seen.add(uid)
            self.created.append(body)
            if "seconds" in spec:
                self.running[uid] = body
                self.most_at_once = max(self.most_at_once, len(self.running))
                self._loop.call_soon(self.on_start, body)
                self._later(spec["seconds"], plural, body, lambda: self._end(plural, body))
        if is_gone:
            self.running.pop(uid, None)

    def _end(self, plural, body):
        del self.running[body["metadata"]["uid"]]
        good, bad = ("Complete", "Failed") if plural == "jobs" else ("Ready", "Stalled")
        ending = {"type": good, "status": "True"}
        if reason := body["spec"].get("fails"):
            self.add_pod(body, "Failed", {"terminated": {"exitCode": 137, "reason": reason}})
            ending |= {"type": bad, "reason": "BackoffLimitExceeded", "message": "It has given up"}
        self._server.change(plural, body["metadata"]["name"], status={"conditions": [ending], "answer": 42})
