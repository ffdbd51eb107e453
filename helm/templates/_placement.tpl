{{/* Where the pods may run. */}}
{{- define "nlc.placement" -}}
nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toYaml | nindent 2 }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "nlc.selector" $ | nindent 8 }}
  {{- end }}
{{- if .Values.dryRun }}
tolerations: {{- toYaml .Values.tolerations | nindent 2 }}
{{- else }}
tolerations:
  {{- if (.Values.companion).enabled }}
  # Only this controller lifts its own taints, so they must not keep it from starting.
  - {operator: Exists, effect: NoSchedule, key: node-lifecycle-controller/shielded}
  - {operator: Exists, effect: NoSchedule, key: node-lifecycle-controller/recovering}
  - {operator: Exists, effect: NoExecute, key: node.kubernetes.io/not-ready, tolerationSeconds: 60}
  {{- else }}
  # Only this controller lifts the taints of a node that is new, uncordoned or well again, so none
  # of them may keep it from starting.
  - {operator: Exists, effect: NoSchedule}
  - {operator: Exists, effect: NoExecute, key: node.kubernetes.io/not-ready}
  - {operator: Exists, effect: NoExecute, key: CriticalAddonsOnly}
  {{- end }}
  # A replica on a dead node is evicted, so that it is replaced.
  - {operator: Exists, effect: NoExecute, key: node.kubernetes.io/unreachable, tolerationSeconds: 60}
  {{- with .Values.tolerations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
affinity:
  # One node's death must leave a replica. This also keeps the replacement off the dead node, where
  # the evicted pod is still terminating.
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "nlc.selector" . | nindent 12 }}
  {{- if .Values.controlPlaneOnly }}
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  {{- end }}
{{- end }}
{{- end -}}
