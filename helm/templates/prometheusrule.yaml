{{- if .Values.prometheusRule.enabled -}}
{{- $name := include "nlc.name" . -}}
{{- $labels := merge (include "nlc.labels" . | fromYaml) .Values.prometheusRule.labels -}}
{{- $matchers := printf `job="%s", namespace="%s"` $name .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace `job="node-lifecycle-controller"` $matchers | nindent 2 }}
{{- /* Only a release that has replaced the built-in controller leaves a gap when it goes. */}}
{{- if not (or .Values.dryRun (.Values.companion).enabled) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}-absence
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec: {{- .Files.Get "files/absence-alert.yaml" | nindent 2 }}
{{- end }}
{{- end }}
