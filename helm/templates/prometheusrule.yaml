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
{{- if not .Values.dryRun }}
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
