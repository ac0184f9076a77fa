{{- define "dagwright.rules.watched" }}
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], verbs: [create, get, list, watch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get]}
- {apiGroups: [""], resources: [events], verbs: [create, list]}
- {apiGroups: [dagwright.dev], resources: [dags, pools, backfills, notifiers, tasktemplates], verbs: [get, list, watch]}
- {apiGroups: [dagwright.dev], resources: [dagruns], verbs: [create, get, list, watch, patch, delete]}
- {apiGroups: [dagwright.dev], resources: [assetupdates], verbs: [get, list, watch, delete]}
- {apiGroups: [dagwright.dev], resources: [dags/status, dagruns/status, pools/status, backfills/status, notifiers/status, assetupdates/status, tasktemplates/status], verbs: [patch]}
{{- /* For `resource` tasks. To RBAC an empty list of names means all, so that gets no rule. */}}
{{- $accounts := (.Values.pods).serviceAccounts }}
{{- if $accounts }}
- {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: {{ toJson $accounts }}, verbs: [create]}
{{- else if not (kindIs "slice" $accounts) }}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
{{- end }}
{{- end }}

{{- /* RBAC cannot limit `create` by name. */}}
{{- define "dagwright.rules.own" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "dagwright.name" . }}], verbs: [get, update, patch]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "dagwright.keySecret" . | quote }}], verbs: [get]}
{{- $ownKey := empty .Values.encryptionKey.existingSecret }}
{{- $ownAuthority := and (empty .Values.tls.existingSecret) (ne .Values.tls.mode "disabled") }}
{{- $sessions := include "dagwright.makesSessionSecret" . }}
{{- if $sessions }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "dagwright.sessionSecret" . | quote }}], verbs: [get]}
{{- end }}
{{- if or $ownKey $ownAuthority $sessions }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}
{{- if $ownKey }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "dagwright.keySecret" . | quote }}], verbs: [patch]}
{{- end }}
{{- if $ownAuthority }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "dagwright.authoritySecret" . | quote }}], verbs: [get, update]}
{{- end }}
{{- end }}

{{- /* Reading a namespace tells one that was deleted, whose runs are over, from one that only lacks its Role. */}}
{{- define "dagwright.rules.cluster" }}
{{- include "dagwright.rules.reviews" . }}
{{- if not .Values.clusterWide }}
- {apiGroups: [""], resources: [namespaces], resourceNames: {{ toJson .Values.namespaces }}, verbs: [get]}
{{- end }}
{{- end }}

{{- $name := include "dagwright.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "dagwright.grantWhereWatched" (dict "root" . "account" $name "name" (print $name "-operator") "rules" (include "dagwright.rules.watched" .)) }}
{{- include "dagwright.grant" (dict "root" . "account" $name "name" $name "namespace" .Release.Namespace "rules" (include "dagwright.rules.own" .)) }}
{{- include "dagwright.grant" (dict "root" . "account" $name "name" (print $name "-cluster") "rules" (include "dagwright.rules.cluster" .)) }}
