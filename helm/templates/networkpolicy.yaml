{{- include "nlc.resolve" . -}}
{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "nlc.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "nlc.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{port: metrics}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with .Values.networkPolicy.grpcFrom }}
    - ports: [{port: grpc}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
