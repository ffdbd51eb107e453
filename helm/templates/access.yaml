{{- include "nlc.resolve" . -}}
{{- /* Roles for the users of the kubectl plugin. docs/reference/security.md explains the policy at the end. */ -}}
{{- $operators := .Values.access.operators -}}
{{- $everyone := concat .Values.access.viewers $operators -}}
{{- $global := include "nlc.globalName" . -}}
{{- $home := include "nlc.electionNamespace" . -}}
{{- $election := include "nlc.electionName" . | quote -}}
{{- if $everyone -}}
{{- $viewer := print $global ":viewer" -}}
{{- $connect := print $global ":connect" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $viewer }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
---
{{ include "nlc.binding" (list . "ClusterRole" $viewer "" $everyone) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "nlc.metadata" (list . $viewer (dict "namespace" $home)) }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $election }}, {{ include "nlc.timelineName" . | quote }}]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $election }}]
    verbs: [get]
---
{{ include "nlc.binding" (list . "Role" $viewer $home $everyone) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "nlc.metadata" (list . $connect dict) }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  # On the host's network, port-forward would open every port of the node's loopback.
  - apiGroups: [""]
    resources: [pods/exec{{ if not .Values.hostNetwork }}, pods/portforward{{ end }}]
    verbs: [get, create]
  # No API serves these. They tell the policy whom to confine, and to which Deployment's pods.
  - apiGroups: [node-lifecycle-controller]
    resources: [connections]
    verbs: [confine]
  - apiGroups: [node-lifecycle-controller]
    resources: [connections]
    resourceNames: [{{ include "nlc.name" . | quote }}]
    verbs: [exec{{ if not .Values.hostNetwork }}, portforward{{ end }}]
---
{{ include "nlc.binding" (list . "Role" $connect .Release.Namespace $everyone) }}
---
{{- $policy := print "connect." (include "nlc.dottedName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CONNECT]
        resources: [pods/exec, pods/portforward]
  matchConditions:
    # Whoever may create pods here can have any of the namespace's tokens anyway.
    - name: confined-user
      expression: >-
        authorizer.group('node-lifecycle-controller').resource('connections').namespace(request.namespace).check('confine').allowed() &&
        !authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
  variables:
    # What a ReplicaSet adds to its Deployment's name. A long name loses the second dash.
    - name: suffix
      expression: request.name.find('-[bcdfghjklmnpqrstvwxz2456789]{1,10}-?[bcdfghjklmnpqrstvwxz2456789]{5}$')
    - name: deployment
      expression: request.name.substring(0, size(request.name) - size(variables.suffix))
  validations:
    - expression: >-
        variables.suffix != '' &&
        authorizer.group('node-lifecycle-controller').resource('connections').namespace(request.namespace).name(variables.deployment).check(request.subResource).allowed()
      reason: Forbidden
      message: the roles of node-lifecycle-controller reach only its own pods
    - expression: request.subResource != 'exec' || object.command == ['nlctl', 'dial-stdio']
      reason: Forbidden
      message: the roles of node-lifecycle-controller run only `nlctl dial-stdio`; use `kubectl node-lifecycle`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
{{- if $operators }}
{{- $operator := print $global ":operator" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $operator }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
---
{{ include "nlc.binding" (list . "ClusterRole" $operator "" $operators) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "nlc.metadata" (list . $operator (dict "namespace" $home)) }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $election }}]
    verbs: [patch]
---
{{ include "nlc.binding" (list . "Role" $operator $home $operators) }}
{{- end }}
