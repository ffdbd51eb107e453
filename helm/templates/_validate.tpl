{{/*
Rules between values, which the schema cannot say, or not with a reason. Of the program's own rules,
only those stand here whose breach would leave no replica running or no policy loaded.
*/}}
{{- define "nlc.validate" -}}
{{- $values := .Values -}}
{{- $flags := $values.flags -}}
{{- $dry := eq $values.mode "dry-run" -}}
{{- $several := gt (int $values.replicas) 1 -}}
{{- $elects := ne (get $flags "leader-elect" | toString) "false" -}}
{{- $lease := dig "leader-elect-lease-duration" "15s" $flags | include "nlc.nanoseconds" | int64 -}}
{{- $renew := dig "leader-elect-renew-deadline" "10s" $flags | include "nlc.nanoseconds" | int64 -}}
{{- $retry := dig "leader-elect-retry-period" "2s" $flags | include "nlc.nanoseconds" | int64 -}}
{{- $files := pick $flags "grpc-tls-cert-file" "grpc-tls-key-file" "grpc-client-ca-file" | values | compact | len -}}
{{- $tls := or $values.grpc.tlsSecretName (eq $files 3) -}}
{{- $local := include "nlc.grpcAddress" . | regexMatch `^(0?$|unix:|127\.|localhost:|\[::1\]:)` -}}
{{- $port := printf ":%d" (int $values.metrics.port) -}}
{{- range list
  (list (and (not $values.serviceAccount.create) (not $values.serviceAccount.name))
    "serviceAccount.create=false needs serviceAccount.name, so that the namespace's default account does not get the controller's permissions")
  (list (and $values.serviceMonitor.enabled $values.podMonitor.enabled)
    "serviceMonitor.enabled and podMonitor.enabled would scrape each replica twice: choose one")
  (list (and $values.networkPolicy.enabled $values.hostNetwork)
    "networkPolicy.enabled would protect nothing, as a NetworkPolicy does not apply with hostNetwork")
  (list (and $dry $several (omit ($values.timeline.volume | default dict) "emptyDir" "ephemeral"))
    "replicas that share timeline.volume would overwrite each other's file: set replicas to 1 for the dry run")
  (list (and (not $dry) (get $flags "timeline-file"))
    "flags.timeline-file needs mode: dry-run, as a leader stores its timeline in the cluster")
  (list (and $values.grpc.heartbeat (or $dry (not $values.grpc.tlsSecretName)))
    "grpc.heartbeat writes Leases for clients with a certificate, so it needs grpc.tlsSecretName and a mode that acts")
  (list (eq (int $values.metrics.port) (int $values.grpc.port))
    "metrics.port and grpc.port must differ")
  (list (not (dig "metrics-bind-address" $port $flags | hasSuffix $port))
    "flags.metrics-bind-address must end in metrics.port, where the kubelet checks the pod")
  (list (and $files (not $tls))
    "flags.grpc-tls-cert-file, grpc-tls-key-file and grpc-client-ca-file go together; grpc.tlsSecretName sets all three")
  (list (not (or $tls $local (eq (get $flags "grpc-allow-insecure" | toString) "true")))
    "flags.grpc-bind-address is beyond loopback, which needs grpc.tlsSecretName or flags.grpc-allow-insecure")
  (list (and (not $elects) (not $dry) $several)
    "flags.leader-elect=false would let every replica act: set replicas to 1")
  (list (and $elects (or (le $lease $renew) (le $renew (add $retry (div $retry 5)))))
    "flags.leader-elect-renew-deadline must be shorter than leader-elect-lease-duration, and longer than 1.2 times leader-elect-retry-period")
  (list (and (include "nlc.agents" .) (not $values.fencing.secretName) (not (get $flags "fence-options-dir")))
    "a pool names a fence agent, which needs its options: set fencing.secretName")
  (list (ge (len (toYaml $values.policy)) 65536)
    "policy is larger than the limit of 64 KiB") -}}
{{- if first . }}{{ fail (last .) }}{{ end -}}
{{- end -}}

{{- /* Roles and placement follow these values, so a flag may only repeat them. A dry run may play a companion. */ -}}
{{- range list
  (list "dry-run" "mode" $dry)
  (list "companion" "mode" (ternary (get $flags "companion") (eq $values.mode "companion") $dry))
  (list "probe-nodes" "probes.enabled" $values.probes.enabled)
  (list "enable-heartbeat" "grpc.heartbeat" $values.grpc.heartbeat) -}}
{{- if ne (dig (first .) (last .) $flags | toString) (last . | toString) -}}
{{- fail (printf "flags.%s contradicts %s, which also sets the permissions: use that value" (first .) (index . 1)) -}}
{{- end -}}
{{- end -}}

{{- $names := list -}}
{{- range $values.policy.pools -}}
{{- if has .name $names }}{{ fail (printf "policy.pools has two pools named %q" .name) }}{{ end -}}
{{- $names = append $names .name -}}
{{- end -}}
{{- end -}}

{{/* Helm can read a duration only by adding it to a date. */}}
{{- define "nlc.nanoseconds" -}}
{{- $start := toDate "2006" "2000" -}}
{{- sub (mustDateModify . $start).UnixNano $start.UnixNano -}}
{{- end -}}
