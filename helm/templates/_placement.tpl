{{/* Where the pods may run. */}}
{{- define "nlc.placement" -}}
nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toYaml | nindent 2 }}
topologySpreadConstraints: {{- include "nlc.spread" . | nindent 2 }}
{{- with include "nlc.affinity" . | fromYaml }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if eq .Values.mode "dry-run" }}
tolerations: {{- toYaml .Values.tolerations | nindent 2 }}
{{- else }}
tolerations:
  {{- if eq .Values.mode "companion" }}
  # Only this controller lifts its own taints, so they must not keep it from starting.
  - {operator: Exists, effect: NoSchedule, key: node-lifecycle-controller/shielded}
  - {operator: Exists, effect: NoSchedule, key: node-lifecycle-controller/recovering}
  - {operator: Exists, effect: NoExecute, key: node.kubernetes.io/not-ready, tolerationSeconds: 60}
  {{- if .Values.controlPlaneOnly }}
  - {operator: Exists, effect: NoSchedule, key: node-role.kubernetes.io/control-plane}
  {{- end }}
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
{{- end }}
{{- end -}}

{{- define "nlc.spread" -}}
{{- $constraints := .Values.topologySpreadConstraints | default list | deepCopy -}}
{{- if not $constraints -}}
{{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" -}}
{{- $constraints = append $constraints (dict "topologyKey" . "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway") -}}
{{- end -}}
{{- if eq .Values.mode "companion" -}}
{{- /* Otherwise a rollout could put every replica on the first node that becomes free. */ -}}
{{- $_ := set (set (first $constraints) "whenUnsatisfiable" "DoNotSchedule") "nodeTaintsPolicy" "Honor" -}}
{{- end -}}
{{- end -}}
{{- range $constraints -}}
{{- if not (hasKey . "labelSelector") -}}
{{- $_ := set . "labelSelector" (dict "matchLabels" (include "nlc.selector" $ | fromYaml)) -}}
{{- end -}}
{{- end -}}
{{- toYaml $constraints -}}
{{- end -}}

{{/* The user's affinity, narrowed by what an acting replica needs. */}}
{{- define "nlc.affinity" -}}
{{- $affinity := .Values.affinity | default dict | deepCopy -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- if ne .Values.mode "dry-run" -}}
{{- /* One node's death must leave a replica. This also keeps the replacement off the dead node,
where the evicted pod is still terminating. */ -}}
{{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "nlc.selector" . | fromYaml)) -}}
{{- $pods := $affinity.podAntiAffinity | default dict -}}
{{- if eq .Values.mode "companion" -}}
{{- /* There may be fewer workers than companions, so their spread keeps them apart, and this only
prefers it. */ -}}
{{- $preferred := "preferredDuringSchedulingIgnoredDuringExecution" -}}
{{- $_ := set $pods $preferred (append (get $pods $preferred | default list) (dict "weight" 100 "podAffinityTerm" (deepCopy $apart))) -}}
{{- /* An outgoing replica may demand its node for itself. Unless the new pod has the same rule, the
scheduler overlooks that the node has become free, for five minutes. */ -}}
{{- $_ := set $apart.labelSelector "matchExpressions" (list (dict "key" "node-lifecycle-controller/mode" "operator" "NotIn" "values" (list "companion" "dry-run"))) -}}
{{- end -}}
{{- $_ := set $affinity "podAntiAffinity" (set $pods $required (append (get $pods $required | default list) $apart)) -}}
{{- if .Values.controlPlaneOnly -}}
{{- $nodes := $affinity.nodeAffinity | default dict -}}
{{- /* Terms are alternatives, so each gets the demand. */ -}}
{{- $terms := dig $required "nodeSelectorTerms" list $nodes | default (list dict) -}}
{{- range $terms -}}
{{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) (dict "key" "node-role.kubernetes.io/control-plane" "operator" "Exists")) -}}
{{- end -}}
{{- $_ := set $affinity "nodeAffinity" (set $nodes $required (dict "nodeSelectorTerms" $terms)) -}}
{{- end -}}
{{- end -}}
{{- toYaml $affinity -}}
{{- end -}}
