{{- if (.Values.server).enabled }}
{{- $server := .Values.server }}
{{- $oidc := $server.oidc }}
{{- $name := include "dagwright.serverName" . }}
{{- $scheme := include "dagwright.scheme" . }}
{{- $secure := not (empty $server.tlsSecret) }}
{{- $probe := dict "httpGet" (dict "path" "/healthz" "port" "web" "scheme" (ternary "HTTPS" "HTTP" $secure)) "timeoutSeconds" 5 }}
{{- $behindProxy := or $server.ingress.enabled $server.httpRoute.enabled -}}
apiVersion: v1
kind: Service
metadata: {{- include "dagwright.serverMetadata" . | nindent 2 }}
  {{- with $server.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $server.service.type }}
  selector: {{- include "dagwright.serverSelector" . | nindent 4 }}
  ports:
    - {name: web, port: {{ ternary 443 80 $secure }}, targetPort: web, protocol: TCP, appProtocol: {{ ternary "https" "http" $secure }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dagwright.serverMetadata" . | nindent 2 }}
spec:
  replicas: {{ $server.replicas }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector:
    matchLabels: {{- include "dagwright.serverSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "dagwright.serverSelector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "dagwright.podSpec" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "dagwright.serverSelector" . | nindent 14 }}
      containers:
        - name: server
          {{- omit (include "dagwright.container" . | fromYaml) "resources" | toYaml | nindent 10 }}
          resources: {{- toYaml $server.resources | nindent 12 }}
          args:
            - server
            {{- range .Values.clusterWide | ternary (list) .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --listen=:8000
            - --operator-url={{ $scheme }}://{{ include "dagwright.host" . }}:8080
            {{- if eq $scheme "https" }}
            - --operator-ca=/etc/dagwright/operator/ca.crt
            {{- end }}
            - --session-key-file=/etc/dagwright/sessions/key
            - --session-lifetime={{ $server.sessionLifetime }}
            - --requests-per-second={{ int $server.requestsPerSecond }}
            - --proxies={{ kindIs "invalid" $server.proxies | ternary (ternary 1 0 $behindProxy) $server.proxies | int }}
            {{- if $secure }}
            - --tls-dir=/etc/dagwright/tls
            {{- end }}
            {{- with $server.url }}
            - {{ print "--url=" . | quote }}
            {{- end }}
            {{- if $oidc.issuer }}
            - {{ print "--oidc-scopes=" (join " " $oidc.scopes) | quote }}
            {{- range $key := list "issuer" "clientId" "usernameClaim" "usernamePrefix" "groupsClaim" "groupsPrefix" }}
            - {{ print "--oidc-" (kebabcase $key) "=" (get $oidc $key) | quote }}
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - --oidc-ca=/etc/dagwright/oidc/ca.crt
            {{- end }}
            {{- end }}
          env:
            {{- with $oidc.existingSecret }}
            - name: DAGWRIGHT_OIDC_CLIENT_SECRET
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $oidc.secretKey }}}}
            {{- end }}
            {{- with $server.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8000, protocol: TCP}
          # The Service must stop sending requests here before the port closes.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
          # None of these depends on the operator, so pages can say that it is away.
          startupProbe: {{ merge (dict "periodSeconds" 1 "failureThreshold" 120) $probe | toJson }}
          readinessProbe: {{ merge (dict "periodSeconds" 5) $probe | toJson }}
          livenessProbe: {{ merge (dict "periodSeconds" 10 "failureThreshold" 6) $probe | toJson }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: sessions, mountPath: /etc/dagwright/sessions, readOnly: true}
            {{- if eq $scheme "https" }}
            - {name: operator, mountPath: /etc/dagwright/operator, readOnly: true}
            {{- end }}
            {{- if $secure }}
            - {name: tls, mountPath: /etc/dagwright/tls, readOnly: true}
            {{- end }}
            {{- if $oidc.caConfigMap }}
            - {name: oidc, mountPath: /etc/dagwright/oidc, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        # At a first install the pod waits until the operator has made these two.
        - {name: sessions, secret: {secretName: {{ include "dagwright.sessionSecret" . | quote }}}}
        {{- if eq $scheme "https" }}
        # Only the certificate, and never the key beside it.
        - {name: operator, secret: {secretName: {{ include "dagwright.authoritySecret" . | quote }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- with $server.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $oidc.caConfigMap }}
        - {name: oidc, configMap: {name: {{ quote . }}}}
        {{- end }}
{{- if gt (int $server.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "dagwright.serverMetadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "dagwright.serverSelector" . | nindent 6 }}
{{- end }}
{{- end }}
