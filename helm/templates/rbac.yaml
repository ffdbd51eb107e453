{{- $name := include "nlc.name" . -}}
{{- /* Objects outside the release's namespace carry its name, so that releases cannot collide. */ -}}
{{- $global := printf "%s:%s" .Release.Namespace $name | quote -}}
{{- $election := include "nlc.electionName" . | quote -}}
{{- $acts := not .Values.dryRun -}}
{{- $companion := (.Values.companion).enabled -}}
{{- $deletes := or (not $companion) (.Values.companion).evictions -}}
{{- $evicts := false -}}
{{- range .Values.policy.pools -}}
{{- $evicts = or $evicts (eq (dig "eviction" "mode" "" .) "Evict") -}}
{{- $deletes = or $deletes (.eviction).after (.eviction).removeStuckPods (.fencing).urgent -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  {{- if $acts }}
  - apiGroups: [""]
    resources: [nodes, nodes/status, pods/status]
    verbs: [patch]
  {{- if $deletes }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  {{- end }}
  {{- if $evicts }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $global }}
{{ include "nlc.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $global }}
  namespace: kube-node-lease
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch{{ if .Values.grpc.heartbeat }}, create, patch{{ else if and $companion $acts }}, patch{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $global }}
  namespace: kube-node-lease
  labels: {{- include "nlc.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $global }}
{{ include "nlc.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  # The control ConfigMap is no part of the release, so that a pause survives upgrades and rollbacks.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $election }}]
    verbs: [get, list, watch{{ if $acts }}, patch{{ end }}]
  {{- if $acts }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $election }}]
    verbs: [get, list, watch, update]
  {{- if (.Values.probes).enabled }}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
{{ include "nlc.subjects" . }}
