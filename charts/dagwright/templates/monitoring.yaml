{{- /* A ServiceMonitor names the job after the Service, which tells this release's series from another's. */}}
{{- $name := include "dagwright.name" . }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "dagwright.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "@JOB@" $name | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "dagwright.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  dagwright.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
