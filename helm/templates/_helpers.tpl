{{/* The name of the release's objects. It leaves room for a suffix. */}}
{{- define "nlc.name" -}}
{{- $prefix := ternary "" (printf "-%s" .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- printf "%s%s" .Release.Name $prefix | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{/* The name of the election Lease and of the control ConfigMap. */}}
{{- define "nlc.electionName" -}}
{{- get .Values.flags "leader-elect-resource-name" | default "node-lifecycle-controller" -}}
{{- end -}}

{{- define "nlc.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "nlc.labels" -}}
{{ include "nlc.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "nlc.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* On the host's network, loopback is open to the whole host, so a socket takes its place. */}}
{{- define "nlc.grpcAddress" -}}
{{- if .Values.grpc.tlsSecretName -}}
:{{ .Values.grpc.port }}
{{- else if .Values.hostNetwork -}}
unix:/run/nlc/grpc.sock
{{- else -}}
127.0.0.1:{{ .Values.grpc.port }}
{{- end -}}
{{- end -}}

{{- define "nlc.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "nlc.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{/* Rules between values, which read better from here than from the schema. */}}
{{- define "nlc.validate" -}}
{{- if and .Values.grpc.heartbeat .Values.dryRun -}}
{{- fail "grpc.heartbeat writes Leases, so it needs dryRun=false" -}}
{{- end -}}
{{- if and .Values.grpc.heartbeat (not .Values.grpc.tlsSecretName) -}}
{{- fail "grpc.heartbeat needs mutual TLS: set grpc.tlsSecretName" -}}
{{- end -}}
{{- if and .Values.networkPolicy.enabled .Values.hostNetwork -}}
{{- fail "networkPolicy.enabled would protect nothing, as a NetworkPolicy does not apply with hostNetwork" -}}
{{- end -}}
{{- if eq (int .Values.metrics.port) (int .Values.grpc.port) -}}
{{- fail "metrics.port and grpc.port must differ" -}}
{{- end -}}
{{- if ge (len (toYaml .Values.policy)) 65536 -}}
{{- fail "policy is larger than the limit of 64 KiB" -}}
{{- end -}}
{{- $seen := dict -}}
{{- range .Values.policy.pools -}}
{{- if hasKey $seen .name -}}
{{- fail (printf "policy.pools has two pools named %q" .name) -}}
{{- end -}}
{{- $_ := set $seen .name true -}}
{{- if and (.fencing).urgent (not (.fencing).taints) (not (.fencing).conditions) -}}
{{- fail (printf "pool %q: fencing.urgent needs a proof of power-off, in taints or conditions" .name) -}}
{{- end -}}
{{- if ($.Values.companion).enabled -}}
{{- include "nlc.validateCompanionPool" . -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* A duration in whole seconds. Helm can read one only by adding it to a date. */}}
{{- define "nlc.seconds" -}}
{{- $start := toDate "2006" "2000" -}}
{{- sub (mustDateModify . $start | unixEpoch) (unixEpoch $start) -}}
{{- end -}}

{{/* The keys that `nlctl policy check --companion` refuses. */}}
{{- define "nlc.validateCompanionPool" -}}
{{- $mode := (.eviction).mode | default "Delete" -}}
{{- if ne $mode "Delete" -}}
{{- fail (printf "pool %q: eviction.mode %s cannot work in companion mode, as the built-in controller deletes the pods anyway" .name $mode) -}}
{{- end -}}
{{- if .startupGracePeriod -}}
{{- fail (printf "pool %q: startupGracePeriod cannot work in companion mode, where a node that has never been Ready is left to the built-in controller" .name) -}}
{{- end -}}
{{- if ge ((.eviction).after | default "0s" | include "nlc.seconds" | int) 300 -}}
{{- fail (printf "pool %q: eviction.after %s cannot work in companion mode, as the built-in controller deletes the pods after 300s" .name .eviction.after) -}}
{{- end -}}
{{- end -}}
