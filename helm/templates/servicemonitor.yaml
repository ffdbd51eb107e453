{{- include "nlc.resolve" . -}}
{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "nlc.metadata" (list . (include "nlc.name" .) .Values.serviceMonitor) }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "nlc.selector" . | nindent 6 }}
  endpoints:
    - {{- include "nlc.endpoint" .Values.serviceMonitor | nindent 6 }}
      {{- with .Values.serviceMonitor.relabelings }}
      relabelings: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
