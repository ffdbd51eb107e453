{{- define "nlc.flowSubjects" -}}
subjects:
  - kind: ServiceAccount
    serviceAccount:
      name: {{ include "nlc.name" . }}
      namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- if .Values.flowSchema.enabled -}}
{{- $name := printf "%s.%s" (include "nlc.name" .) .Release.Namespace -}}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: election.{{ $name }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - {{- include "nlc.flowSubjects" . | nindent 6 }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [{{ .Release.Namespace | quote }}]
          verbs: [get, create, update]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: workload-high
  matchingPrecedence: 800
  distinguisherMethod:
    type: ByNamespace
  rules:
    - {{- include "nlc.flowSubjects" . | nindent 6 }}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
          verbs: ["*"]
{{- end }}
