{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nlc.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "nlc.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  node-lifecycle-controller.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
