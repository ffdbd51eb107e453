{{- include "nlc.resolve" . -}}
{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "nlc.metadata" (list . (print (include "nlc.name" .) "-dashboard") .Values.dashboard) }}
data:
  node-lifecycle-controller.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
