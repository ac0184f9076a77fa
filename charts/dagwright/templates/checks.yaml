{{- if has .Release.Namespace .Values.namespaces }}
{{- fail (printf "Dagwright cannot run tasks in its own namespace (%s), where they could read its key and its database. Install it with `--namespace dagwright --create-namespace`, or take %s out of `namespaces`." .Release.Namespace .Release.Namespace) }}
{{- end }}
{{- if not (or .Values.namespaces .Values.clusterWide) }}
{{- fail "There is no namespace to watch. List some in `namespaces`, or set `clusterWide`." }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.database.existingSecret) }}
{{- fail "Several replicas cannot share SQLite. Set `database.existingSecret` to a Secret with a PostgreSQL URL, or `replicas` to 1." }}
{{- end }}
