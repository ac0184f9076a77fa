{{- /*
Task pods carry a finalizer that only the operator removes. Once it is gone, this Job does. The Job does nothing while
the Deployment exists, since `helm template | kubectl apply` starts it at once.
*/}}
{{- $operator := include "dagwright.name" . }}
{{- $name := print $operator "-release-pods" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dagwright.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- $pods := `- {apiGroups: [""], resources: [pods], verbs: [list, patch]}` }}
{{- include "dagwright.grantWhereWatched" (dict "root" . "account" $name "name" $name "annotations" $hook "rules" $pods) }}
{{- $deployment := printf "- {apiGroups: [apps], resources: [deployments], resourceNames: [%s], verbs: [get]}" $operator }}
{{- include "dagwright.grant" (dict "root" . "account" $name "name" $name "annotations" $hook "namespace" .Release.Namespace "rules" $deployment) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "dagwright.labels" . | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 280
  # A Job cannot be changed, so one that stayed would make `kubectl apply` of the next version fail.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {{- include "dagwright.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "dagwright.podSpec" . | nindent 6 }}
      containers:
        - name: release-pods
          {{- include "dagwright.container" . | nindent 10 }}
          args:
            - release-pods
            {{- include "dagwright.scopeArgs" . | trim | nindent 12 }}
            - --deployment={{ .Release.Namespace }}/{{ $operator }}
