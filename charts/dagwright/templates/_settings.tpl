{{/* The template under every task's pod: `pods.template`, plus what it takes to pull the image. */}}
{{- define "dagwright.taskTemplate" -}}
{{- $template := deepCopy (.Values.pods.template | default dict) }}
{{- $spec := $template.spec | default dict }}
{{- range .Values.image.pullSecrets }}
{{- $_ := set $spec "imagePullSecrets" (append ($spec.imagePullSecrets | default list) (dict "name" .) | uniq) }}
{{- end }}
{{- with .Values.image.pullPolicy }}
{{- $main := dict "name" "main" "imagePullPolicy" . }}
{{- $others := list }}
{{- range $spec.containers }}
{{- if eq .name "main" }}{{ $main = merge . $main }}{{ else }}{{ $others = append $others . }}{{ end }}
{{- end }}
{{- $_ := set $spec "containers" (prepend $others $main) }}
{{- end }}
{{- with $spec }}{{ $_ := set $template "spec" . }}{{ end }}
{{- toJson $template }}
{{- end }}

{{/* The file that `dagwright operator --config` reads. */}}
{{- define "dagwright.settings" -}}
{{- $pods := deepCopy .Values.pods }}
{{- $_ := set $pods "image" ($pods.image | default (include "dagwright.image" .)) }}
{{- $_ := set $pods "senderImage" ($pods.senderImage | default (include "dagwright.image" .)) }}
{{- $_ := set $pods "template" (include "dagwright.taskTemplate" . | fromJson) }}
{{- $limits := deepCopy .Values.limits }}
{{- $units := dict "M" 1e6 "G" 1e9 "T" 1e12 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $size := .Values.persistence.size }}
{{- $volume := mulf (regexFind "^[0-9.]+" $size) (get $units (regexFind "[A-Za-z]+$" $size)) }}
{{- if not (or .Values.database.existingSecret (hasKey $limits "allLogsBytes")) }}
{{- $_ := set $limits "allLogsBytes" (mulf $volume 0.5 | int64) }}
{{- end }}
{{- $artifacts := .Values.artifacts | default dict }}
{{- if and .Values.database.existingSecret $artifacts.useVolume (not (or $artifacts.url (hasKey $limits "allArtifactBytes"))) }}
{{- $_ := set $limits "allArtifactBytes" (mulf $volume 0.9 | int64) }}
{{- end }}
{{- $settings := dict "limits" $limits "pods" $pods }}
{{- if $artifacts.url }}{{ $_ := set $settings "artifacts" (pick $artifacts "url" "options" "ca") }}{{ end }}
{{- with (.Values.server).url }}{{ $_ := set $settings "serverUrl" (trimSuffix "/" .) }}{{ end }}
{{- toPrettyJson $settings }}
{{- end }}
