{{- define "dagwright.serverName" -}}
{{ include "dagwright.name" . }}-server
{{- end }}

{{- define "dagwright.serverUser" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ include "dagwright.serverName" . }}
{{- end }}

{{- define "dagwright.serverMetadata" -}}
name: {{ include "dagwright.serverName" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "dagwright.labels" . | nindent 2 }}
{{- end }}

{{- define "dagwright.serverSelector" -}}
app.kubernetes.io/name: dagwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end }}

{{- define "dagwright.sessionSecret" -}}
{{ .Values.server.sessionSecret | default (printf "%s-sessions" (include "dagwright.name" .)) }}
{{- end }}

{{/* Not empty where the operator has to make that Secret. */}}
{{- define "dagwright.makesSessionSecret" -}}
{{ if and (.Values.server).enabled (not (.Values.server).sessionSecret) }}true{{ end }}
{{- end }}
