{{- /* The operator lets no action past an approval without `by`. This makes `by` true, and ties it to a right. */ -}}
{{- $name := print (include "dagwright.name" .) "-approvals" -}}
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
        resources: [dagruns]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  matchConditions:
    - name: has-actions
      expression: has(object.spec) && has(object.spec.actions)
    {{- with include "dagwright.trustedUsers" . | fromJsonArray }}
    - name: not-trusted
      expression: {{ printf "!(request.userInfo.username in %s)" (toJson .) | quote }}
    {{- end }}
  variables:
    # By id, so that a long list is not compared with itself entry by entry.
    - name: before
      expression: >-
        (oldObject != null && has(oldObject.spec.actions) ? oldObject.spec.actions : [])
        .transformMapEntry(index, old, {old.id: old})
    - name: added
      expression: object.spec.actions.filter(action, !(action.id in variables.before))
    - name: signed
      expression: variables.added.filter(action, action.?by.orValue("") != "" || action.type in ["approve", "reject"])
  validations:
    - expression: object.spec.actions.all(action, !(action.id in variables.before) || variables.before[action.id] == action)
      message: An entry of spec.actions cannot be changed. Add one with a new id.
    - expression: variables.signed.all(action, action.?by.orValue("") == request.userInfo.username)
      reason: Forbidden
      messageExpression: '"Set `by` in the new entry of spec.actions to your own user name, " + request.userInfo.username'
    - expression: >-
        size(variables.signed) == 0 ||
        authorizer.group("dagwright.dev").resource("dagruns").namespace(request.namespace).name(object.metadata.name)
        .check("approve").allowed()
      reason: Forbidden
      message: >-
        Approving, rejecting and setting `by` need the verb `approve` on dagruns, which the ClusterRole
        {{ include "dagwright.name" . }}-approver gives.
{{- include "dagwright.policyBinding" (dict "root" . "name" $name) }}
