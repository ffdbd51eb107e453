{{- include "nlc.resolve" . -}}
{{- define "nlc.flowSubjects" -}}
subjects:
  - kind: ServiceAccount
    serviceAccount:
      name: {{ include "nlc.serviceAccountName" . | quote }}
      namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- if .Values.flowSchema.enabled -}}
{{- $name := include "nlc.dottedName" . -}}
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
          namespaces: [{{ include "nlc.electionNamespace" . | quote }}]
          verbs: [get, create, update]
---
# The API server takes every read of a Lease by an account of kube-system for an election. This
# goes before its schemas, so that a zone's confirming reads do not crowd out the real elections.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: heartbeats.{{ $name }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: workload-high
  matchingPrecedence: 90
  distinguisherMethod:
    type: ByUser
  rules:
    - {{- include "nlc.flowSubjects" . | nindent 6 }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          namespaces: [kube-node-lease]
          verbs: ["*"]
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
