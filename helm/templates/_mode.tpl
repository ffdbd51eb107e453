{{/* What the release will do: "stopped", "dry-run", "companion" or "acting". */}}
{{- define "nlc.mode" -}}
{{- if eq (int .Values.replicas) 0 -}}
stopped
{{- else if .Values.dryRun -}}
dry-run
{{- else if (.Values.companion).enabled -}}
companion
{{- else -}}
acting
{{- end -}}
{{- end -}}

{{/* The `mode` and `profile` of the release before this upgrade. Empty without a cluster. */}}
{{- define "nlc.installed" -}}
{{- if .Release.IsUpgrade -}}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items -}}
{{- $args := (first .spec.template.spec.containers).args | default list -}}
{{- $release := dig "labels" "app.kubernetes.io/instance" "" .metadata -}}
{{- if and (eq $release $.Release.Name) (has "--policy-file=/etc/nlc/policy/policy.yaml" $args) }}
profile: {{ dig "annotations" "node-lifecycle-controller/profile" "" .metadata | quote }}
mode: {{ if not .spec.replicas }}stopped{{ else if has "--dry-run=true" $args }}dry-run{{ else if has "--companion" $args }}companion{{ else }}acting{{ end }}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The keys of the profile that later values have changed. A port is the cluster's own matter. */}}
{{- define "nlc.overridden" -}}
{{- $keys := list -}}
{{- if .Values.profile -}}
{{- range $key, $wanted := .Files.Get (printf "values-%s.yaml" .Values.profile) | fromYaml -}}
{{- $given := get $.Values $key -}}
{{- if kindIs "map" $wanted -}}
{{- range $inner, $value := omit $wanted "port" -}}
{{- if ne (toJson $value) (get ($given | default dict) $inner | toJson) -}}
{{- $keys = append $keys (printf "%s.%s" $key $inner) -}}
{{- end -}}
{{- end -}}
{{- else if ne (toJson $wanted) (toJson $given) -}}
{{- $keys = append $keys $key -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- join ", " $keys -}}
{{- end -}}

{{/*
Values copied from values.yaml undo a profile that comes before them. A release that already has the
profile, or acts, may go to dry-run all the same: that is the way back, and the notes warn of it.
*/}}
{{- define "nlc.validateProfile" -}}
{{- $profile := .Values.profile | default "" -}}
{{- $undone := and (eq $profile "companion") (not (.Values.companion).enabled) -}}
{{- if and (eq $profile "active") .Values.dryRun -}}
{{- $installed := include "nlc.installed" . | fromYaml -}}
{{- $undone = not (or (eq (toString $installed.mode) "acting") (eq (toString $installed.profile) "active")) -}}
{{- end -}}
{{- if and (eq $profile "active") (.Values.companion).enabled -}}
{{- fail "values-active.yaml is for acting alone, but companion.enabled is set, as it is after --reuse-values. Leave that out. If you mean it, add --set profile=" -}}
{{- end -}}
{{- if $undone -}}
{{- fail (printf "values-%s.yaml would not take effect, as later values override its %s. Take those keys out of your values, which should hold only what you change. If you mean it, add --set profile=" $profile (include "nlc.overridden" .)) -}}
{{- end -}}
{{- end -}}
