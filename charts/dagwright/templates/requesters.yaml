{{- /* History records who asked for a run or an action. This lets nobody name anyone else. */ -}}
{{- $name := print (include "dagwright.name" .) "-requesters" -}}
{{- $operator := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "dagwright.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "dagwright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {{- include "dagwright.namespaceSelector" . | nindent 6 }}
    objectSelector: {}
    resourceRules:
      - apiGroups: [dagwright.dev]
        apiVersions: [v1alpha1]
        resources: [dagruns, backfills, assetupdates]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  matchConditions:
    - name: not-trusted
      expression: {{ printf "!(request.userInfo.username in %s)" (append (include "dagwright.trustedUsers" . | fromJsonArray) $operator | toJson) | quote }}
  variables:
    - {name: now, expression: "object.metadata.?annotations.orValue({})"}
    - {name: before, expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"}
    - name: changed
      expression: >-
        ["dagwright.dev/requested-by", "dagwright.dev/changed-by"]
        .filter(key, key in variables.now && variables.before[?key] != variables.now[?key])
    # The second starts with a generation and a space.
    - name: annotated
      expression: >-
        variables.changed.map(key, key.endsWith("changed-by") ? variables.now[key].split(" ", 2)[?1].orValue("") : variables.now[key])
    - name: known
      expression: >-
        (oldObject == null ? [] : dyn(oldObject).spec.?actions.orValue([])).transformMapEntry(index, old, {old.id: true})
    - name: acting
      expression: >-
        dyn(object).spec.?actions.orValue([]).filter(action, !(action.id in variables.known)).map(action, action.?requestedBy.orValue(""))
  validations:
    # Whoever may impersonate anyone, as a tool that restores a whole cluster may, gains nothing by this.
    - expression: >-
        (variables.annotated + variables.acting).all(user, user in ["", request.userInfo.username]) ||
        authorizer.group("").resource("users").check("impersonate").allowed()
      reason: Forbidden
      messageExpression: >-
        "The annotations dagwright.dev/requested-by and dagwright.dev/changed-by, and an action's requestedBy, may name only you, " +
        request.userInfo.username + ". Leave them out of a copy"
{{- include "dagwright.policyBinding" (dict "root" . "name" $name) }}
