{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "dagwright.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "dagwright.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: dagwright
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ include "dagwright.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps a Dag's own `namespace` label, which Prometheus would replace with the operator's.
      honorLabels: true
      {{- with .Values.serviceMonitor.tokenSecret }}
      authorization: {credentials: {name: {{ quote . }}, key: token}}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      {{- if eq (include "dagwright.scheme" .) "https" }}
      tlsConfig:
        serverName: {{ include "dagwright.host" . }}
        ca: {secret: {name: {{ include "dagwright.authoritySecret" . | quote }}, key: ca.crt}}
      {{- end }}
{{- end }}
