{{- include "nlc.resolve" . -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- $name := print "nodes." (include "nlc.dottedName" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to the status can change annotations too.
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: from-a-node
      expression: has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
  variables:
    - name: before
      expression: "oldObject != null && has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    - name: after
      expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
  validations:
    - expression: >-
        variables.after.all(key, !key.startsWith('node-lifecycle-controller/') ||
        (key in variables.before && variables.before[key] == variables.after[key])) &&
        variables.before.all(key, !key.startsWith('node-lifecycle-controller/') || key in variables.after)
      reason: Forbidden
      message: a node may not add, change or remove an annotation under node-lifecycle-controller/
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
