{{- include "nlc.resolve" . -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "nlc.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "nlc.selector" . | nindent 6 }}
