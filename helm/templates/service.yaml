{{- include "nlc.resolve" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "nlc.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  selector: {{- include "nlc.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
    {{- if .Values.grpc.tlsSecretName }}
    - name: grpc
      port: {{ .Values.grpc.port }}
      targetPort: grpc
    {{- end }}
