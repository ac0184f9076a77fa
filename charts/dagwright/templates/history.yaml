{{- /*
To read history, a viewer gets a short-lived token of the namespace's `dagwright-viewer` and sends it through the API
server's service proxy. The operator checks that token, so the proxy alone gives nothing but health and metrics.
*/}}
{{- define "dagwright.rules.proxy" }}
{{- $name := include "dagwright.name" . }}
{{- $scheme := include "dagwright.scheme" . }}
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["{{ $name }}:http", "{{ $scheme }}:{{ $name }}:http"]
  verbs: [get]
{{- end }}

{{- $name := include "dagwright.name" . }}
{{- $everyone := dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated" }}
{{- include "dagwright.grant" (dict "root" . "subject" $everyone "name" (print $name "-proxy") "namespace" .Release.Namespace "rules" (include "dagwright.rules.proxy" .)) }}

{{- range .Values.namespaces }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dagwright
  namespace: {{ quote . }}
  labels: {{- include "dagwright.labels" $ | nindent 4 }}
data:
  namespace: {{ quote $.Release.Namespace }}
  service: {{ $name }}
  scheme: {{ include "dagwright.scheme" $ }}
  port: http
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagwright-viewer
  namespace: {{ quote . }}
  labels: {{- include "dagwright.labels" $ | nindent 4 }}
automountServiceAccountToken: false
{{- $viewer := dict "kind" "ServiceAccount" "name" "dagwright-viewer" "namespace" . }}
{{- include "dagwright.grant" (dict "root" $ "subject" $viewer "name" (print $name "-history") "namespace" . "rules" "- {apiGroups: [dagwright.dev], resources: [dagruns], verbs: [get]}") }}
{{- end }}
