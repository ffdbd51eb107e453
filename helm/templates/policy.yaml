{{- include "nlc.resolve" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nlc.name" . }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
data:
  policy.yaml: | {{- toYaml .Values.policy | nindent 4 }}
