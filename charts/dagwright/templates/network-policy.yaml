{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "dagwright.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}, {port: 8081, protocol: TCP}, {port: {{ include "dagwright.historyPort" . }}, protocol: TCP}]
      from:
        - namespaceSelector: {{- include "dagwright.namespaceSelector" . | nindent 12 }}
          podSelector:
            matchExpressions: [{key: dagwright.dev/task, operator: Exists}]
        - podSelector:
            matchLabels: {{- include "dagwright.selector" . | nindent 14 }}
        {{- if (.Values.server).enabled }}
        - podSelector:
            matchLabels: {{- include "dagwright.serverSelector" . | nindent 14 }}
        {{- end }}
        {{- with .Values.networkPolicy.extraFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
