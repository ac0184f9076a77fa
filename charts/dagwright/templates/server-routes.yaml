{{- if (.Values.server).enabled }}
{{- $server := .Values.server }}
{{- $url := urlParse $server.url }}
{{- $path := trimSuffix "/" $url.path | default "/" }}
{{- with $server.ingress }}{{ if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "dagwright.serverMetadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls: [{hosts: [{{ quote $url.hostname }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: {{ quote $path }}
            pathType: Prefix
            backend: {service: {name: {{ include "dagwright.serverName" $ }}, port: {name: web}}}
{{- end }}{{ end }}
{{- with $server.httpRoute }}{{ if .enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- include "dagwright.serverMetadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml .parentRefs | nindent 4 }}
  hostnames: [{{ quote $url.hostname }}]
  rules:
    - matches: [{path: {type: PathPrefix, value: {{ quote $path }}}}]
      backendRefs: [{name: {{ include "dagwright.serverName" $ }}, port: {{ empty $server.tlsSecret | ternary 80 443 }}}]
{{- end }}{{ end }}
{{- end }}
