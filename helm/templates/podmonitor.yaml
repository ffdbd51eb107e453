{{- include "nlc.resolve" . -}}
{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "nlc.metadata" (list . (include "nlc.name" .) .Values.podMonitor) }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "nlc.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {{- include "nlc.endpoint" .Values.podMonitor | nindent 6 }}
      relabelings:
        # The job that a ServiceMonitor would give, which the alerts select.
        - {action: replace, targetLabel: job, replacement: {{ include "nlc.name" . | quote }}}
        {{- with .Values.podMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
