{{- /*
To read history, a viewer gets a short-lived token of the namespace's `dagwright-viewer`, and sends it through the API
server's service proxy in that account's name. The operator checks the token, so the proxy alone gives nothing but
health and totals.
*/}}
{{- define "dagwright.rules.proxy" }}
{{- $name := include "dagwright.name" . }}
{{- $scheme := include "dagwright.scheme" . }}
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["{{ $scheme }}:{{ $name }}:history"]
  verbs: [get]
{{- end }}

{{- $name := include "dagwright.name" . }}
{{- $readers := (.Values.history).proxySubjects | default list }}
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
  port: history
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagwright-viewer
  namespace: {{ quote . }}
  labels: {{- include "dagwright.labels" $ | nindent 4 }}
automountServiceAccountToken: false
{{- $viewer := dict "kind" "ServiceAccount" "name" "dagwright-viewer" "namespace" . }}
{{- include "dagwright.grant" (dict "root" $ "subjects" (list $viewer) "name" (print $name "-history") "namespace" . "rules" "- {apiGroups: [dagwright.dev], resources: [dagruns], verbs: [get]}") }}
{{- $readers = append $readers $viewer }}
{{- end }}
{{- with $readers }}
{{- include "dagwright.grant" (dict "root" $ "subjects" . "name" (print $name "-proxy") "namespace" $.Release.Namespace "rules" (include "dagwright.rules.proxy" $)) }}
{{- end }}
