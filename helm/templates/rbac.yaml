{{- include "nlc.resolve" . -}}
{{- $name := include "nlc.name" . -}}
{{- $global := include "nlc.globalName" . -}}
{{- $home := include "nlc.electionNamespace" . -}}
{{- $homeRole := eq $home .Release.Namespace | ternary $name (print $global ":election") -}}
{{- $account := include "nlc.serviceAccountName" . -}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $account "namespace" .Release.Namespace) -}}
{{- $election := include "nlc.electionName" . | quote -}}
{{- $acts := ne .Values.mode "dry-run" -}}
{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "nlc.metadata" (list . $account .Values.serviceAccount) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $global }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  {{- if $acts }}
  - apiGroups: [""]
    resources: [nodes, nodes/status, pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
---
{{ include "nlc.binding" (list . "ClusterRole" $global "" $subjects) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $global }}
  namespace: kube-node-lease
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch{{ if .Values.grpc.heartbeat }}, create, patch{{ else if eq .Values.mode "companion" }}, patch{{ end }}]
---
{{ include "nlc.binding" (list . "Role" $global "kube-node-lease" $subjects) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $homeRole }}
  namespace: {{ quote $home }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  # These ConfigMaps are no part of the release, so that a pause and the timeline survive upgrades
  # and rollbacks.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $election }}]
    verbs: [get, list, watch{{ if $acts }}, patch{{ end }}]
  {{- if $acts }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $election }}]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "nlc.timelineName" . | quote }}]
    verbs: [get, list, watch, patch]
  {{- if .Values.probes.enabled }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ printf "%s-findings" (include "nlc.electionName" . | trunc 200) | quote }}]
    verbs: [get, list, watch, patch]
  {{- end }}
  # RBAC cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- end }}
---
{{ include "nlc.binding" (list . "Role" $homeRole $home $subjects) }}
