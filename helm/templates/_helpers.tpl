{{- define "nlc.appName" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* The name of the release's objects. It leaves room for a suffix. */}}
{{- define "nlc.name" -}}
{{- $app := include "nlc.appName" . -}}
{{- $suffix := ternary "" (printf "-%s" $app) (contains $app .Release.Name) -}}
{{- .Values.fullnameOverride | default (print .Release.Name $suffix) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{/* Objects outside the release's namespace carry its name, so that releases cannot collide. */}}
{{- define "nlc.globalName" -}}
{{ .Release.Namespace }}:{{ include "nlc.name" . }}
{{- end -}}

{{/* The same, for the kinds whose names may hold no colon. */}}
{{- define "nlc.dottedName" -}}
{{ include "nlc.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "nlc.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "nlc.name" .) -}}
{{- end -}}

{{/* The name of the election Lease and of the control ConfigMap. */}}
{{- define "nlc.electionName" -}}
{{- get .Values.flags "leader-elect-resource-name" | default "node-lifecycle-controller" -}}
{{- end -}}

{{- define "nlc.electionNamespace" -}}
{{- get .Values.flags "leader-elect-resource-namespace" | default .Release.Namespace -}}
{{- end -}}

{{- define "nlc.timelineName" -}}
{{ include "nlc.electionName" . | trunc 200 }}-timeline
{{- end -}}

{{- define "nlc.selector" -}}
app.kubernetes.io/name: {{ include "nlc.appName" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The kubectl plugin finds a release by its component, which no value changes. */}}
{{- define "nlc.ownLabels" -}}
{{ include "nlc.selector" . }}
app.kubernetes.io/component: node-lifecycle-controller
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes the root and further labels. */}}
{{- define "nlc.labelsWith" -}}
{{- $root := first . -}}
{{- merge (include "nlc.ownLabels" $root | fromYaml) (last . | default dict) ($root.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{- define "nlc.labels" -}}
{{- include "nlc.labelsWith" (list . dict) -}}
{{- end -}}

{{/* Takes the root, a name, and values that may hold a namespace, labels and annotations. */}}
{{- define "nlc.metadata" -}}
{{- $root := first . -}}
{{- $values := last . | default dict -}}
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ $values.namespace | default $root.Release.Namespace | quote }}
  labels: {{- include "nlc.labelsWith" (list $root $values.labels) | nindent 4 }}
  {{- with $values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* A string as it is, and a number without an exponent. */}}
{{- define "nlc.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* Empty unless a pool names a fence agent. */}}
{{- define "nlc.agents" -}}
{{- range .Values.policy.pools }}{{ dig "fencing" "agent" "name" "" . }}{{ end -}}
{{- end -}}

{{- define "nlc.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{- $tag := include "nlc.text" .tag | default $.Chart.AppVersion -}}
{{ .repository }}:{{ if include "nlc.agents" $ }}{{ trimSuffix "-fence-agents" $tag }}-fence-agents{{ else }}{{ $tag }}{{ end }}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* On the host's network, loopback is open to the whole host, so a socket takes its place. */}}
{{- define "nlc.grpcAddress" -}}
{{- if hasKey .Values.flags "grpc-bind-address" -}}
{{ get .Values.flags "grpc-bind-address" | include "nlc.text" }}
{{- else if .Values.grpc.tlsSecretName -}}
:{{ .Values.grpc.port }}
{{- else if .Values.hostNetwork -}}
unix:/run/nlc/grpc.sock
{{- else -}}
127.0.0.1:{{ .Values.grpc.port }}
{{- end -}}
{{- end -}}

{{/* Takes the root, the kind of role, its name, its namespace or "", and the subjects. */}}
{{- define "nlc.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 1 }}Binding
metadata:
  name: {{ index . 2 | quote }}
  {{- with index . 3 }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "nlc.labels" (first .) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 | quote }}
subjects: {{- toYaml (last .) | nindent 2 }}
{{- end -}}

{{/* What a ServiceMonitor's and a PodMonitor's endpoint share, but for `relabelings`. */}}
{{- define "nlc.endpoint" -}}
port: metrics
interval: {{ .interval }}
{{- with .scrapeTimeout }}
scrapeTimeout: {{ . }}
{{- end }}
# Per-node series keep their own `node` label.
honorLabels: true
{{- with .metricRelabelings }}
metricRelabelings: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}
