{{/* Short enough for the longest suffix to fit a Job's name. */}}
{{- define "dagwright.name" -}}
{{- $name := ternary .Release.Name (printf "%s-dagwright" .Release.Name) (contains "dagwright" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "dagwright.labels" -}}
app.kubernetes.io/name: dagwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "dagwright.selector" -}}
app.kubernetes.io/name: dagwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end }}

{{/* The metadata of an object that is named after the release, in its namespace. */}}
{{- define "dagwright.metadata" -}}
name: {{ include "dagwright.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "dagwright.labels" . | nindent 2 }}
{{- end }}

{{- define "dagwright.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- /* A number from a values file arrives as a float, which would be printed as 2.0260301e+07. */ -}}
{{ .Values.image.repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end }}

{{- define "dagwright.tlsMode" -}}
{{ .Values.tls.mode | default (empty .Values.tls.existingSecret | ternary "mixed" "required") }}
{{- end }}

{{/* Of the operator's own traffic, probes and scrapes. */}}
{{- define "dagwright.scheme" -}}
{{ eq (include "dagwright.tlsMode" .) "disabled" | ternary "http" "https" }}
{{- end }}

{{/* The Secret that holds the `ca.crt` to trust. */}}
{{- define "dagwright.authoritySecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-authority" (include "dagwright.name" .)) }}
{{- end }}

{{- define "dagwright.host" -}}
{{ include "dagwright.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "dagwright.keySecret" -}}
{{ .Values.encryptionKey.existingSecret | default (printf "%s-key" (include "dagwright.name" .)) }}
{{- end }}

{{/* Not empty where the operator's pod has the volume of `persistence`, which only one pod can have at a time. */}}
{{- define "dagwright.hasVolume" -}}
{{ if or (not .Values.database.existingSecret) (.Values.artifacts).useVolume }}true{{ end }}
{{- end }}

{{/* The arguments that say which namespaces a command works in. */}}
{{- define "dagwright.scopeArgs" -}}
{{- if .Values.clusterWide }}
- --cluster-wide
{{- else }}
{{- range .Values.namespaces }}
- --namespace={{ . }}
{{- end }}
{{- end }}
{{- end }}

{{/* A label selector for the watched namespaces. */}}
{{- define "dagwright.namespaceSelector" -}}
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: {{ .Values.clusterWide | ternary "NotIn" "In" }}
    values: {{ .Values.clusterWide | ternary (list .Release.Namespace) .Values.namespaces | toJson }}
{{- end }}

{{/*
A role and its binding. Takes `root`, `name`, `rules`, `namespace` (none: the whole cluster), optional `annotations`,
and `account` (a ServiceAccount in the release's namespace) or `subjects`.
*/}}
{{- define "dagwright.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "dagwright.labels" .root | fromYaml) }}
{{- range $key := list "namespace" "annotations" }}
{{- with get $ $key }}{{ $_ := set $metadata $key . }}{{ end }}
{{- end }}
{{- $subjects := .subjects | default (list (dict "kind" "ServiceAccount" "name" .account "namespace" .root.Release.Namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects: {{- toYaml $subjects | nindent 2 }}
{{- end }}

{{/* The same in each watched namespace. */}}
{{- define "dagwright.grantWhereWatched" }}
{{- range .root.Values.clusterWide | ternary (list "") .root.Values.namespaces }}
{{- include "dagwright.grant" (merge (dict "namespace" .) $) }}
{{- end }}
{{- end }}

{{/*
Kubernetes leaves a pod on a dead node for five minutes. That suits only a database in an emptyDir, which an eviction
erases. The first toleration that matches counts, so the user's own come first.
*/}}
{{- define "dagwright.tolerations" -}}
{{- $tolerations := .Values.tolerations | default list }}
{{- if or .Values.database.existingSecret .Values.persistence.enabled }}
{{- range list "node.kubernetes.io/unreachable" "node.kubernetes.io/not-ready" }}
{{- $tolerations = append $tolerations (dict "key" . "operator" "Exists" "effect" "NoExecute" "tolerationSeconds" 20) }}
{{- end }}
{{- end }}
{{- toYaml $tolerations }}
{{- end }}

{{/* What the operator's pod and the uninstall hook's pod have in common. */}}
{{- define "dagwright.podSpec" -}}
{{- $required := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") "fsGroupChangePolicy" "OnRootMismatch" -}}
{{- $context := merge (dict) .Values.podSecurityContext $required -}}
{{- /* OpenShift assigns each namespace its ids, and refuses others. */ -}}
{{- $isOpenShift := .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
{{- range $key, $value := $context }}
{{- if or (kindIs "invalid" $value) (and $isOpenShift (eq (toString $value) "65532")) }}{{ $_ := unset $context $key }}{{ end }}
{{- end -}}
enableServiceLinks: false
securityContext: {{- $context | toYaml | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
tolerations: {{- include "dagwright.tolerations" . | nindent 2 }}
{{- range $key := list "nodeSelector" "affinity" "priorityClassName" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "dagwright.container" -}}
image: {{ include "dagwright.image" . | quote }}
{{- with .Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The default is repeated here, since `--reuse-values` may leave it out. */}}
{{- define "dagwright.historyPort" -}}
{{ (.Values.history).port | default 10250 }}
{{- end }}

{{/* Takes `root`, and the `name` of a ValidatingAdmissionPolicy. */}}
{{- define "dagwright.policyBinding" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "dagwright.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}

{{/* Who may write in others' names, as JSON. The server has checked the rights of those that it names. */}}
{{- define "dagwright.trustedUsers" -}}
{{ concat (.Values.approvals.trustedUsers | default list) ((.Values.server).enabled | default false | ternary (list (include "dagwright.serverUser" .)) list) | toJson }}
{{- end }}
