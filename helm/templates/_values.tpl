{{/* Completes .Values in place. Helm promises no order of templates, so each begins with this. */}}
{{- define "nlc.resolve" -}}
{{- $defaults := .Files.Get "defaults.yaml" | fromYaml -}}
{{- include "nlc.dropEmpty" .Values -}}
{{- include "nlc.fill" (list .Values (get $defaults (toString .Values.mode) | default dict)) -}}
{{- include "nlc.fill" (list .Values $defaults.everyMode) -}}
{{- /* Only a control-plane node has an API server of its own. */ -}}
{{- if and (eq (toString .Values.mode) "alone") .Values.controlPlaneOnly -}}
{{- include "nlc.fill" (list .Values.apiServer (dict "host" "$(NODE_IP)")) -}}
{{- end -}}
{{- range list
  (list "dryRun" .Values.dryRun "mode")
  (list "profile" .Values.profile "mode")
  (list "companion.enabled" .Values.companion.enabled "mode: companion")
  (list "companion.evictions" .Values.companion.evictions "mode: companion, which may always delete pods") -}}
{{- if not (kindIs "invalid" (index . 1)) -}}
{{- fail (printf "%s is replaced by %s. Take it out of your values, and leave out --reuse-values" (first .) (last .)) -}}
{{- end -}}
{{- end -}}
{{- if not .Values.mode -}}
{{- fail "set mode to dry-run (only observe), companion (act beside the built-in controller, as on a managed cluster) or alone (act in its place)" -}}
{{- end -}}
{{- end -}}

{{/* Removes each key that has no value, at any depth. */}}
{{- define "nlc.dropEmpty" -}}
{{- if or (kindIs "map" .) (kindIs "slice" .) -}}
{{- range $key, $value := . -}}
{{- if and (kindIs "map" $) (kindIs "invalid" $value) -}}
{{- $_ := unset $ $key -}}
{{- else -}}
{{- include "nlc.dropEmpty" $value -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes values and their defaults. Helm's `merge` would replace a false, a 0 or a "" too. */}}
{{- define "nlc.fill" -}}
{{- $values := first . -}}
{{- range $key, $default := last . -}}
{{- if not (hasKey $values $key) -}}
{{- $_ := set $values $key $default -}}
{{- else if kindIs "map" $default -}}
{{- include "nlc.fill" (list (get $values $key) $default) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* A quantity such as 100m or 256Mi, as a plain number. */}}
{{- define "nlc.quantity" -}}
{{- $text := include "nlc.text" . -}}
{{- $unit := regexFind "[a-zA-Z]*$" $text -}}
{{- $units := dict "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- mulf (trimSuffix $unit $text) (get $units $unit | default 1) -}}
{{- end -}}

{{/* The API server refuses a request above its limit, so a default request gives way to the limit. */}}
{{- define "nlc.resources" -}}
{{- $given := .Values.resources.requests | default dict -}}
{{- $requests := deepCopy $given -}}
{{- include "nlc.fill" (list $requests (dict "cpu" "100m" "memory" "256Mi")) -}}
{{- range $name, $limit := .Values.resources.limits -}}
{{- $request := get $requests $name | default 0 -}}
{{- if gt (include "nlc.quantity" $request | float64) (include "nlc.quantity" $limit | float64) -}}
{{- if hasKey $given $name -}}
{{- fail (printf "resources.requests.%s (%v) is above resources.limits.%s (%v)" $name $request $name $limit) -}}
{{- end -}}
{{- $_ := set $requests $name $limit -}}
{{- end -}}
{{- end -}}
requests: {{ toJson $requests }}
{{- with .Values.resources.limits }}
limits: {{ toJson . }}
{{- end -}}
{{- end -}}
