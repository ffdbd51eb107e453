{{- include "nlc.resolve" . -}}
{{- if .Values.prometheusRule.enabled -}}
{{- $name := include "nlc.name" . -}}
{{- $matchers := printf `job="%s", namespace="%s"` $name .Release.Namespace -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "nlc.metadata" (list . $name .Values.prometheusRule) }}
spec: {{- .Files.Get "files/alerts.yaml" | replace `job="node-lifecycle-controller"` $matchers | nindent 2 }}
{{- /* Only a release that has replaced the built-in controller leaves a gap when it goes. */}}
{{- if eq .Values.mode "alone" }}
{{- $kept := dict "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "nlc.metadata" (list . (print $name "-absence") (merge $kept .Values.prometheusRule)) }}
spec: {{- .Files.Get "files/absence-alert.yaml" | nindent 2 }}
{{- end }}
{{- end }}
