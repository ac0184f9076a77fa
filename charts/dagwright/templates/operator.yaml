{{- $name := include "dagwright.name" . }}
{{- $scheme := include "dagwright.scheme" . }}
{{- $tls := include "dagwright.tlsMode" . }}
{{- $probe := eq $tls "required" | ternary "HTTPS" "HTTP" }}
{{- $settings := include "dagwright.settings" . }}
{{- $volume := include "dagwright.hasVolume" . }}
{{- $sqlite := empty .Values.database.existingSecret -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-settings
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dagwright.labels" . | nindent 4 }}
data:
  settings.json: | {{- $settings | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
spec:
  selector: {{- include "dagwright.selector" . | nindent 4 }}
  ports:
    # A service mesh must not take this for plain HTTP.
    - {name: http, port: 8080, targetPort: http, protocol: TCP, appProtocol: {{ eq $tls "mixed" | ternary "tcp" $scheme }}}
    {{- if $volume }}
    - {name: artifacts, port: 8081, targetPort: artifacts, protocol: TCP, appProtocol: {{ $scheme }}}
    {{- end }}
    - {name: history, port: 10250, targetPort: history, protocol: TCP, appProtocol: {{ $scheme }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $volume }}
  # The old pod must let go of the volume first.
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels: {{- include "dagwright.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "dagwright.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/settings" (sha256sum $settings)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "dagwright.podSpec" . | nindent 6 }}
      {{- if not $sqlite }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "dagwright.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: operator
          {{- include "dagwright.container" . | nindent 10 }}
          args:
            - operator
            {{- include "dagwright.scopeArgs" . | trim | nindent 12 }}
            - --own-namespace={{ .Release.Namespace }}
            - --config=/etc/dagwright/settings/settings.json
            - --listen=:8080
            - --history-port={{ include "dagwright.historyPort" . }}
            - --artifacts-port=8081
            - --api-url=http://{{ include "dagwright.host" . }}:8080
            - --peer-url=http://$(POD_IP):8080
            - --tls={{ $tls }}
            - --lease={{ $name }}
            {{- if include "dagwright.makesSessionSecret" . }}
            - --session-secret={{ include "dagwright.sessionSecret" . }}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-dir=/etc/dagwright/tls
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}
            # These are not arguments, so that `kubectl exec ... -- dagwright db` finds them too.
            - {name: DAGWRIGHT_KEY_SECRET, value: {{ include "dagwright.keySecret" . | quote }}}
            {{- if .Values.encryptionKey.existingSecret }}
            - {name: DAGWRIGHT_EXISTING_KEY, value: "true"}
            {{- end }}
            - name: DAGWRIGHT_DATABASE_URL
              {{- if $sqlite }}
              value: sqlite:////var/lib/dagwright/dagwright.db
              {{- else }}
              valueFrom:
                secretKeyRef:
                  name: {{ quote .Values.database.existingSecret }}
                  key: {{ quote .Values.database.secretKey }}
              {{- end }}
            {{- if and $volume (not $sqlite) }}
            - {name: DAGWRIGHT_ARTIFACTS_DIR, value: /var/lib/dagwright/dagwright.db-artifacts}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with (.Values.artifacts).existingSecret }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
            - {name: artifacts, containerPort: 8081, protocol: TCP}
            - {name: history, containerPort: {{ include "dagwright.historyPort" . }}, protocol: TCP}
          {{- if not $sqlite }}
          # The Service must stop sending requests here before the port closes.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
          {{- end }}
          # Ten minutes, since a start may migrate a large database.
          startupProbe:
            httpGet: {path: /healthz, port: history, scheme: {{ $probe }}}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: history, scheme: {{ $probe }}}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: history, scheme: {{ $probe }}}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: settings, mountPath: /etc/dagwright/settings, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $volume }}
            - {name: data, mountPath: /var/lib/dagwright}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/dagwright/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}-settings}}
        - {name: tmp, emptyDir: {}}
        {{- if and $volume .Values.persistence.enabled }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name | quote }}}}
        {{- else if $sqlite }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- if and $volume .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ .Values.persistence.size }}}}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "dagwright.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "dagwright.selector" . | nindent 6 }}
{{- end }}
