{{- /*
From 1.33 a namespace's pods are deleted before its Roles. Before that, the operator could lose the right to remove its
finalizer from them, and the namespace would never go away.

Chart.yaml's `kubeVersion` would also refuse the version that `helm template` assumes without a cluster: 1.32 in Helm 3.17,
one less in each earlier Helm, and 1.20 in some builds. Only a cluster's list of APIs has kinds in it.
*/}}
{{- $version := semver .Capabilities.KubeVersion.Version }}
{{- $isHelmsOwn := or (eq $version.Minor 20) (regexMatch (printf "^v?3\\.%d\\b" (sub $version.Minor 15)) .Capabilities.HelmVersion.Version) }}
{{- $isAssumed := and $isHelmsOwn (not (.Capabilities.APIVersions.Has "apps/v1/Deployment")) }}
{{- if not (or $isAssumed (semverCompare ">=1.33.0-0" .Capabilities.KubeVersion.Version)) }}
{{- fail (printf "Dagwright needs Kubernetes >=1.33, and this is %s." .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if has .Release.Namespace .Values.namespaces }}
{{- fail (printf "Dagwright cannot run tasks in its own namespace (%s), where they could read its key and its database. Install it with `--namespace dagwright --create-namespace`, or take %s out of `namespaces`." .Release.Namespace .Release.Namespace) }}
{{- end }}
{{- if not (or .Values.namespaces .Values.clusterWide) }}
{{- fail "There is no namespace to watch. List some in `namespaces`, or set `clusterWide`." }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.database.existingSecret) }}
{{- fail "Several replicas cannot share SQLite. Set `database.existingSecret` to a Secret with a PostgreSQL URL, or `replicas` to 1." }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (.Values.artifacts).useVolume }}
{{- fail "Several replicas cannot share a volume. Set `artifacts.url` to an object store in place of `artifacts.useVolume`." }}
{{- end }}
{{- if and (.Values.artifacts).useVolume (not .Values.persistence.enabled) }}
{{- fail "`artifacts.useVolume` needs `persistence.enabled`, or files would be lost with the operator's pod." }}
{{- end }}
{{- if has (include "dagwright.historyPort" .) (list "8080" "8081") }}
{{- fail "Tasks use the ports 8080 and 8081. Give `history.port` another." }}
{{- end }}
{{- with .Values.server }}{{ if .enabled }}
{{- if and (or .ingress.enabled .httpRoute.enabled .oidc.issuer) (not .url) }}
{{- fail "An Ingress, an HTTPRoute and OIDC each need `server.url`, such as https://dagwright.example.com." }}
{{- end }}
{{- if ne (empty .oidc.issuer) (empty .oidc.clientId) }}
{{- fail "Set both `server.oidc.issuer` and `server.oidc.clientId`, or neither." }}
{{- end }}
{{- if and .httpRoute.enabled (not .httpRoute.parentRefs) }}
{{- fail "An HTTPRoute needs a Gateway. Name it in `server.httpRoute.parentRefs`." }}
{{- end }}
{{- end }}{{ end }}
