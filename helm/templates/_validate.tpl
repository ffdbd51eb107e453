{{/* Rules between values, which read better from here than from the schema. */}}
{{- define "nlc.validate" -}}
{{- include "nlc.validateProfile" . -}}
{{- include "nlc.validateMirroredFlags" . -}}
{{- include "nlc.validateFlagRanges" .Values.flags -}}
{{- include "nlc.validateElection" . -}}
{{- include "nlc.validateServing" . -}}
{{- if and (eq (toString (.Values.serviceAccount).create) "false") (not .Values.serviceAccount.name) -}}
{{- fail "serviceAccount.create=false needs serviceAccount.name, so that the namespace's default account does not get the controller's permissions" -}}
{{- end -}}
{{- if and .Values.serviceMonitor.enabled (.Values.podMonitor).enabled -}}
{{- fail "serviceMonitor.enabled and podMonitor.enabled would scrape each replica twice: choose one" -}}
{{- end -}}
{{- if and (.Values.admissionPolicy).enabled (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) -}}
{{- fail "admissionPolicy.enabled needs Kubernetes 1.30 or later" -}}
{{- end -}}
{{- if and (or (.Values.access).viewers (.Values.access).operators) (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) -}}
{{- fail "access needs Kubernetes 1.30 or later, for the admission policy that confines its roles" -}}
{{- end -}}
{{- if and .Values.dryRun (gt (int .Values.replicas) 1) (omit ((.Values.timeline).volume | default dict) "emptyDir" "ephemeral") -}}
{{- fail "replicas that share timeline.volume would overwrite each other's file: set replicas to 1 for the dry run" -}}
{{- end -}}
{{- if and (get .Values.flags "timeline-file") (not .Values.dryRun) -}}
{{- fail "flags.timeline-file needs dryRun, as a leader stores its timeline in the cluster" -}}
{{- end -}}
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

{{/* Helm can read a duration only by adding it to a date. */}}
{{- define "nlc.nanoseconds" -}}
{{- $start := toDate "2006" "2000" -}}
{{- sub (mustDateModify (toString .) $start).UnixNano $start.UnixNano -}}
{{- end -}}

{{- define "nlc.seconds" -}}
{{- div (include "nlc.nanoseconds" .) 1000000000 -}}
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

{{/* Roles and placement follow these values, so a flag may only repeat them. */}}
{{- define "nlc.validateMirroredFlags" -}}
{{- range list
  (list "dry-run" "dryRun" .Values.dryRun)
  (list "companion" "companion.enabled" (.Values.companion).enabled)
  (list "probe-nodes" "probes.enabled" (.Values.probes).enabled)
  (list "enable-heartbeat" "grpc.heartbeat" .Values.grpc.heartbeat) -}}
{{- if and (hasKey $.Values.flags (first .)) (ne (get $.Values.flags (first .) | toString) (last . | default false | toString)) -}}
{{- fail (printf "flags.%s contradicts %s, which also sets the permissions: use that value" (first .) (index . 1)) -}}
{{- end -}}
{{- end -}}
{{- range list "help" "version" -}}
{{- if eq (get $.Values.flags . | toString) "true" -}}
{{- fail (printf "flags.%s makes the program print and exit" .) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The schema cannot bound a fraction, which `--set` gives as a string, nor a duration. */}}
{{- define "nlc.validateFlagRanges" -}}
{{- range $flag, $value := . -}}
{{- if and (hasSuffix "-eviction-rate" $flag) (lt (float64 $value) 0.0) -}}
{{- fail (printf "flags.%s must be 0 or more" $flag) -}}
{{- else if and (eq $flag "unhealthy-zone-threshold") (or (lt (float64 $value) 0.0) (gt (float64 $value) 1.0)) -}}
{{- fail (printf "flags.%s must be from 0 to 1" $flag) -}}
{{- else if and (eq $flag "hold-threshold") (or (le (float64 $value) 0.0) (gt (float64 $value) 1.0)) -}}
{{- fail (printf "flags.%s must be above 0 and at most 1" $flag) -}}
{{- else if and (hasSuffix "-grace-period" $flag) (lt (include "nlc.seconds" $value | int) 1) -}}
{{- fail (printf "flags.%s must be at least 1s" $flag) -}}
{{- else if and (eq $flag "hold-time-limit") (le (include "nlc.nanoseconds" $value | int64) 0) -}}
{{- fail (printf "flags.%s must be above 0; flags.hold=false turns the hold off" $flag) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "nlc.validateElection" -}}
{{- $lease := dig "leader-elect-lease-duration" "15s" .Values.flags -}}
{{- $renew := dig "leader-elect-renew-deadline" "10s" .Values.flags -}}
{{- $retry := dig "leader-elect-retry-period" "2s" .Values.flags -}}
{{- $renewal := include "nlc.nanoseconds" $renew | int64 -}}
{{- $pause := include "nlc.nanoseconds" $retry | int64 -}}
{{- if eq (get .Values.flags "leader-elect" | toString) "false" -}}
{{- if and (not .Values.dryRun) (gt (int .Values.replicas) 1) -}}
{{- fail "flags.leader-elect=false would let every replica act: set replicas to 1" -}}
{{- end -}}
{{- else if le $pause 0 -}}
{{- fail "flags.leader-elect-retry-period must be above 0" -}}
{{- else if lt (include "nlc.seconds" $lease | int) 1 -}}
{{- fail "flags.leader-elect-lease-duration must be at least 1s" -}}
{{- else if le (include "nlc.nanoseconds" $lease | int64) $renewal -}}
{{- fail (printf "flags.leader-elect-lease-duration (%v) must be longer than flags.leader-elect-renew-deadline (%v)" $lease $renew) -}}
{{- else if le $renewal (add $pause (div $pause 5)) -}}
{{- fail (printf "flags.leader-elect-renew-deadline (%v) must be longer than 1.2 times flags.leader-elect-retry-period (%v)" $renew $retry) -}}
{{- end -}}
{{- end -}}

{{- define "nlc.validateServing" -}}
{{- $flags := .Values.flags -}}
{{- if and (hasKey $flags "metrics-bind-address") (not (get $flags "metrics-bind-address" | toString | hasSuffix (printf ":%d" (int .Values.metrics.port)))) -}}
{{- fail "flags.metrics-bind-address must end in metrics.port, where the kubelet checks the pod" -}}
{{- end -}}
{{- $files := pick $flags "grpc-tls-cert-file" "grpc-tls-key-file" "grpc-client-ca-file" | values | compact | len -}}
{{- if not (or .Values.grpc.tlsSecretName (eq $files 3)) -}}
{{- if $files -}}
{{- fail "flags.grpc-tls-cert-file, grpc-tls-key-file and grpc-client-ca-file go together; grpc.tlsSecretName sets all three" -}}
{{- end -}}
{{- $local := include "nlc.grpcAddress" . | regexMatch `^(0?$|unix:|127\.|localhost:|\[::1\]:)` -}}
{{- if not (or $local (eq (get $flags "grpc-allow-insecure" | toString) "true")) -}}
{{- fail "flags.grpc-bind-address is beyond loopback, which needs grpc.tlsSecretName or flags.grpc-allow-insecure" -}}
{{- end -}}
{{- end -}}
{{- end -}}
