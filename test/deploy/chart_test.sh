#!/usr/bin/env bash
# Usage: test/deploy/chart_test.sh PROGRAMS
#
# Checks the chart without a cluster, and that it keeps in step with the programs and the runbook.
set -euo pipefail

PATH=$(realpath "$1"):${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch KUBECONFIG=$scratch/none
failures=0

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

expect_equal() { [[ $2 == "$3" ]] || fail "$1"$'\n'"  expected: $3"$'\n'"  got:      $2"; }

# render VALUES [HELM_OPTION...] leaves the release's objects for `query`. It is a dry run unless
# those name a mode.
echo 'mode: dry-run' >"$scratch/mode.yaml"
render() {
  helm template nlc helm --namespace ops --values "$scratch/mode.yaml" "${@:2}" --values - <<<"$1" \
    >"$scratch/rendered.yaml"
}

# query KIND FILTER applies a jq filter to each object whose kind ends in KIND.
query() {
  yq --compact-output --sort-keys --raw-output "select(.kind // \"\" | endswith(\"$1\")) | $2" \
    "$scratch/rendered.yaml"
}

# expect_refusal VALUES TEXT [HELM_OPTION...]
expect_refusal() {
  local values=$1 named=$2 error
  if error=$(render "$values" "${@:3}" 2>&1); then
    fail "the chart accepts $values"
  elif [[ $error != *"$named"* ]]; then
    fail "the refusal of $values does not name $named: $error"
  fi
}

# The flags that the release gives the program, on one line.
arguments() { query Deployment '.spec.template.spec.containers[0].args | join(" ")'; }

# verbs_on NAME gives what the roles allow on a resource, or on the object of that name.
verbs_on() {
  query Role ".rules[] | select(.resources + .resourceNames | index(\"$1\")) | .verbs[]" |
    sort -u | xargs
}

everything='{serviceMonitor: {enabled: true}, prometheusRule: {enabled: true},
  dashboard: {enabled: true}, flowSchema: {enabled: true}, grpc: {tlsSecretName: tls},
  admissionPolicy: {enabled: true}, access: {operators: [{kind: Group, name: on-call}]}}'

test_lint() {
  local mode
  for mode in dry-run companion alone; do
    helm lint --strict --quiet helm --set mode=$mode --values - <<<"$everything"
  done
}

test_a_fence_agent_brings_its_image_and_its_options() {
  local pools='policy: {pools: [{name: a, selector: a}, {name: b, selector: b, fencing: {agent: {name: fence_aws}}}]}'
  local image='.spec.template.spec.containers[0].image' tag
  expect_refusal "$pools" 'set fencing.secretName'
  for tag in v1 v1-fence-agents; do
    render "{$pools, fencing: {secretName: bmcs}, image: {repository: r, tag: $tag}}"
    expect_equal "the image for $tag" "$(query Deployment "$image")" r:v1-fence-agents
  done
  expect_equal 'the Secret' "$(query Deployment '.. | .secretName? // empty')" bmcs
  render '{policy: {pools: [{name: a, selector: a, fencing: {taints: [halted]}}]}, image: {repository: r, tag: v1}}'
  expect_equal 'the usual image' "$(query Deployment "$image")" r:v1
}

test_there_is_no_default_mode() {
  [[ $(helm template helm 2>&1) == *'set mode to dry-run ('* ]] || fail 'it renders without a mode'
  expect_refusal 'mode:' 'set mode to'
  expect_refusal 'mode: ""' 'set mode to'
  expect_refusal 'mode: active' alone
}

test_values_that_are_gone_name_their_replacement() {
  expect_refusal '{mode: null, dryRun: false}' 'dryRun is replaced by mode'
  expect_refusal 'profile: active' 'profile is replaced by mode'
  expect_refusal 'companion: {enabled: false}' 'companion.enabled is replaced by mode: companion'
  expect_refusal 'companion: {evictions: true}' 'companion.evictions is replaced by mode: companion'
}

# all_empty DEPTH gives each key of the schema that lies so deep, with no value.
all_empty() {
  jq --argjson depth "$1" '.definitions as $named
    | def empty_keys($depth): (if .["$ref"] then $named[.["$ref"] | split("/")[-1]] else . end).properties
        | if . == null or $depth == 0 then null else map_values(empty_keys($depth - 1)) end;
      empty_keys($depth) | del(.mode)' helm/values.schema.json
}

test_an_empty_value_is_as_if_not_given() {
  local mode depth on=serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true
  cp -r helm "$scratch/bare"
  rm "$scratch/bare/values.yaml"
  for mode in dry-run companion alone; do
    render '{}' --set mode=$mode,$on
    cp "$scratch/rendered.yaml" "$scratch/whole.yaml"
    for depth in 1 2 3; do
      render "$(all_empty $depth | jq '(.serviceMonitor, .prometheusRule, .dashboard).enabled = true')" --set mode=$mode
      diff "$scratch"/{whole,rendered}.yaml || fail "$mode, with keys empty at depth $depth"
    done
    render "$(<helm/values.yaml)" --set mode=$mode,$on
    diff "$scratch"/{whole,rendered}.yaml || fail "$mode, with a copy of values.yaml"
    helm template nlc "$scratch/bare" --namespace ops --set mode=$mode,$on | diff "$scratch/whole.yaml" - ||
      fail "$mode, without values.yaml, as under Flux's valuesFiles"
  done
  render '{nodeSelector: {a: null, b: ""}, policy: {pools: [{name: a, selector: {}, gracePeriod: null,
    eviction: {mode: Never, after: null, maxWait: null}, fencing: {urgent: null, taints: null}}]}}'
  expect_equal 'an empty string is a value' "$(query Deployment '.spec.template.spec.nodeSelector | keys')" \
    '["b","kubernetes.io/os"]'
  expect_equal 'an empty selector is one too' "$(query ConfigMap '.data[]' | yq --compact-output '.pools[0].selector')" '{}'
}

test_a_limit_lowers_only_a_default_request() {
  local requests limits
  while read -r requests limits; do
    render "resources: {limits: $limits}"
    expect_equal "the requests under $limits" \
      "$(query Deployment '.spec.template.spec.containers[0].resources.requests | "\(.cpu),\(.memory)"')" "$requests"
  done <<'END'
100m,128Mi     {memory: 128Mi}
100m,256M      {memory: 256M}
100m,200000000 {memory: 200000000}
50m,0.2Gi      {memory: 0.2Gi, cpu: 50m}
100m,256Mi     {memory: 1Gi, cpu: 0.5, ephemeral-storage: 1G}
END
  expect_refusal 'resources: {requests: {memory: 1Gi}, limits: {memory: 1G}}' 'is above resources.limits.memory'
  expect_refusal 'resources: {limits: {memory: 128MB}}' memory
}

test_bad_values_are_named() {
  expect_refusal 'dryrun: false' dryrun
  expect_refusal 'image: {tga: x}' tga
  expect_refusal 'resources: {limit: {memory: 1Gi}}' limit
  expect_refusal 'flags: {node-monitor-grace-perod: 40s}' node-monitor-grace-perod
  expect_refusal 'flags: {node-monitor-grace-period: 40}' node-monitor-grace-period
  expect_refusal 'flags: {dry-run: false}' dry-run
  expect_refusal 'grpc: {heartbeat: true, tlsSecretName: tls}' 'a mode that acts'
  expect_refusal '{mode: alone, grpc: {heartbeat: true}}' tlsSecretName
  expect_refusal '{hostNetwork: true, networkPolicy: {enabled: true}}' hostNetwork
  expect_refusal 'metrics: {port: 9441}' grpc.port
  expect_refusal 'probes: {enable: true}' enable
  expect_refusal 'flags: {probe-nodes: false}' probe-nodes
  expect_refusal '{mode: alone, flags: {companion: true}}' 'contradicts mode'
  expect_refusal 'companion: {builtInGracePeriod: 40}' builtInGracePeriod
  expect_refusal 'serviceAccount: {create: false}' serviceAccount.name
  expect_refusal '{serviceMonitor: {enabled: true}, podMonitor: {enabled: true}}' twice
  expect_refusal 'access: {viewers: [{kind: ServiceAccount, name: a}]}' namespace
  expect_refusal '{}' 1.30 --kube-version 1.29.4
  expect_refusal 'timeline: {volume: {persistentVolumeClaim: {claimName: a}}}' replicas
  expect_refusal '{mode: alone, flags: {leader-elect: false}}' replicas
  expect_refusal 'flags: {metrics-bind-address: ":1"}' metrics.port
  expect_refusal 'flags: {grpc-bind-address: ":1"}' loopback
  expect_refusal 'flags: {grpc-tls-key-file: key}' together
  expect_refusal '{mode: alone, flags: {timeline-file: a}}' dry-run
  expect_refusal 'flags: {version: true}' version
}

# Replicas, the host's network, the PriorityClass, the API server's host, and whether it must be on the control plane.
placement() {
  query Deployment '[.spec.replicas, (.spec.template.spec | .hostNetwork, .priorityClassName,
    (.containers[0].env | from_entries.KUBERNETES_SERVICE_HOST), .affinity.nodeAffinity != null)]'
}

# The kinds that only some modes have.
guards() { query '' '.kind | select(test("FlowSchema|AdmissionPolicy$"))' | sort -u | xargs; }

test_dry_run() {
  render '{}'
  expect_equal 'it only reads' "$(query Role '.rules[].verbs[]' | sort -u | xargs)" 'get list watch'
  [[ $(arguments) == --dry-run=true*--probe-nodes* ]] || fail "not a dry run with probes: $(arguments)"
  expect_equal 'anywhere' "$(placement)" '[2,false,"",null,false]'
  expect_equal 'it changes no rule of the cluster' "$(guards)" ''
  render 'flags: {companion: true}'
  [[ $(arguments) == --dry-run=true*--companion=true ]] || fail "it cannot play a companion: $(arguments)"
}

test_alone() {
  render 'mode: alone'
  expect_equal 'on the control plane' "$(placement)" "[2,true,\"system-cluster-critical\",\"\$(NODE_IP)\",true]"
  expect_equal guards "$(guards)" 'FlowSchema ValidatingAdmissionPolicy'
  expect_equal 'kept pods leave by an Eviction' "$(verbs_on pods/eviction)" create
  expect_equal 'no gRPC port on the host' \
    "$(query Deployment '.. | strings | select(startswith("--grpc"))')" \
    --grpc-bind-address=unix:/run/nlc/grpc.sock
  expect_equal 'no second pod on a port' \
    "$(query Deployment .spec.strategy.rollingUpdate.maxSurge)" 0

  render '{mode: alone, replicas: 0, hostNetwork: false, priorityClassName: "", apiServer: {host: ""},
    controlPlaneOnly: false, flowSchema: {enabled: false}, admissionPolicy: {enabled: false},
    flags: {repair-pod-readiness: false}}'
  expect_equal 'all that the mode brings can be set' "$(placement)$(guards)" '[0,false,"",null,false]'
  [[ $(arguments) == *--repair-pod-readiness=false ]] || fail "a false flag is lost: $(arguments)"
}

test_probes() {
  local findings=node-lifecycle-controller-findings
  render '{mode: alone, probes: {enabled: false}}'
  [[ $(arguments) != *probe* ]] || fail 'probes cannot be turned off'
  expect_equal 'no findings without probes' "$(verbs_on $findings)" ''

  render '{mode: alone, hostNetwork: false, networkPolicy: {enabled: true}}'
  [[ $(arguments) == *"--probe-nodes --node-name=\$(NODE_NAME)"* ]] || fail "probes are off: $(arguments)"
  expect_equal 'a replica knows its node' \
    "$(query Deployment '.. | select(.name? == "NODE_NAME") | .valueFrom.fieldRef.fieldPath')" spec.nodeName
  expect_equal 'findings are exchanged' "$(verbs_on $findings)" 'get list patch watch'
  expect_equal 'probes get out' "$(query NetworkPolicy .spec.policyTypes)" '["Ingress"]'

  render 'policy: {pools: [{name: a, selector: a, probes: {withdrawAfter: 5s, verdictAfter: Never}},
    {name: b, selector: b, probes: {withdrawAfter: Never, verdictAfter: 30s}}]}'
  expect_equal "a pool's own" "$(query ConfigMap '.data[]' | yq --raw-output '.pools[].probes[]' | xargs)" \
    'Never 5s 30s Never'
  expect_refusal 'policy: {pools: [{name: a, selector: a, probes: {verdictAfter: never}}]}' verdictAfter
}

test_companion() {
  render '{mode: companion, prometheusRule: {enabled: true}}'
  [[ $(arguments) == --dry-run=false*'--companion --built-in-grace-period=40s --probe-nodes'* ]] ||
    fail "not a companion with probes: $(arguments)"
  expect_equal 'on ordinary workers' "$(placement)" '[3,false,"",null,false]'
  expect_equal guards "$(guards)" 'FlowSchema ValidatingAdmissionPolicy'
  expect_equal 'it can evacuate' "$(verbs_on pods)" 'delete get list watch'
  expect_equal 'tolerations of any taint' \
    "$(query Deployment '[.spec.template.spec.tolerations[] | select(.key == null)]')" '[]'
  expect_equal 'the FlowSchemas' "$(query FlowSchema .spec.priorityLevelConfiguration.name | xargs)" \
    'leader-election workload-high workload-high'
  expect_equal 'nothing is put in kube-system' "$(query '' '.metadata.namespace // empty' | sort -u | xargs)" \
    'kube-node-lease ops'
  expect_equal 'no alert outlives a companion' "$(query PrometheusRule .metadata.annotations)" null
}

test_monitoring() {
  render "$everything" --set mode=alone
  expect_equal 'the alert that outlives the release' \
    "$(query PrometheusRule 'select(.metadata.annotations["helm.sh/resource-policy"] == "keep")
      | .spec.groups[].rules[].alert')" NodeLifecycleControllerAbsent
  expect_equal 'alerts select the job of the Service' \
    "$(query PrometheusRule '.spec.groups[].rules[].expr' | grep -o 'job="[^"]*", namespace="ops"\|job=' | sort -u)" \
    "job=\"$(query Service .metadata.name)\", namespace=\"ops\""
  query PrometheusRule .spec | head -n 1 >"$scratch/rules.json"
  promtool check rules "$scratch/rules.json" >/dev/null
  expect_equal 'the dashboard' "$(query ConfigMap '.data["node-lifecycle-controller.json"] // empty')" \
    "$(<helm/files/dashboard.json)"
}

test_monitors_can_live_elsewhere() {
  local kind own='enabled: true, namespace: watch, labels: {team: a}, annotations: {note: b}'
  local scrape='relabelings: [{targetLabel: c}], metricRelabelings: [{targetLabel: d}]'
  for kind in ServiceMonitor PodMonitor; do
    render "{${kind,}: {$own, $scrape}, prometheusRule: {$own}, dashboard: {$own}}" \
      --set mode=alone
    expect_equal 'the objects that moved' \
      "$(query '' 'select(.metadata | [.namespace, .labels.team, .annotations.note] == ["watch", "a", "b"])
        | .kind' | sort | xargs)" "$(printf '%s\n' ConfigMap PrometheusRule{,} $kind | sort | xargs)"
    expect_equal "$kind looks at the release" "$(query $kind .spec.namespaceSelector.matchNames)" '["ops"]'
    expect_equal "$kind relabels" \
      "$(query $kind '(.spec.endpoints // .spec.podMetricsEndpoints)[0]
        | .relabelings[-1].targetLabel + .metricRelabelings[0].targetLabel')" cd
  done
  expect_equal "a PodMonitor gives the alerts' job" \
    "$(query PodMonitor '.. | select(.targetLabel? == "job") | .replacement')" "$(query Service .metadata.name)"
}

test_names_and_labels() {
  render "$everything" --set nameOverride=app,commonLabels.team=a --set 'commonLabels.app\.kubernetes\.io/name=b'
  expect_equal nameOverride "$(query Deployment .metadata.name)" nlc-app
  expect_equal 'the labels of every object and pod' \
    "$(query '' '(., .spec.template // empty).metadata.labels
      | [.team, .["app.kubernetes.io/name", "app.kubernetes.io/component"]]' | sort -u)" \
    '["a","app","node-lifecycle-controller"]'

  render '{fullnameOverride: whole, flowSchema: {enabled: true}, serviceAccount: {create: false, name: mine}}'
  expect_equal fullnameOverride "$(query Deployment .metadata.name)" whole
  expect_equal 'no account is made' "$(query ServiceAccount .kind)" ''
  expect_equal 'the account, wherever it is named' \
    "$(query '' '.. | objects | .serviceAccountName // (.subjects[]? | .name // .serviceAccount.name)' | sort -u)" mine
  render 'serviceAccount: {annotations: {role: a}}'
  expect_equal "the account's annotations" "$(query ServiceAccount .metadata.annotations.role)" a
}

test_additions_to_the_pod() {
  local required=requiredDuringSchedulingIgnoredDuringExecution
  render "
extraEnv: [{name: A, value: b}]
extraVolumes: [{name: more, emptyDir: {}}]
extraVolumeMounts: [{name: more, mountPath: /more}]
topologySpreadConstraints: [{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]
affinity:
  podAntiAffinity: {$required: [{topologyKey: rack}]}
  nodeAffinity:
    $required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}, {matchFields: []}]}
" --set mode=alone
  expect_equal 'the extras' \
    "$(query Deployment '.spec.template.spec | [(.containers[0] | .env, .volumeMounts), .volumes | last.name]')" \
    '["A","more","more"]'
  expect_equal 'a spread selects our pods' \
    "$(query Deployment '.spec.template.spec.topologySpreadConstraints[] | .topologyKey, .labelSelector')" \
    "rack"$'\n'"$(query Deployment .spec.selector)"
  expect_equal 'replicas stay apart' \
    "$(query Deployment ".spec.template.spec.affinity.podAntiAffinity.$required | map(.topologyKey)")" \
    '["rack","kubernetes.io/hostname"]'
  expect_equal 'every alternative stays on the control plane' \
    "$(query Deployment '.. | .nodeSelectorTerms? // empty | map([.matchExpressions[].key])')" \
    '[["a","node-role.kubernetes.io/control-plane"],["node-role.kubernetes.io/control-plane"]]'
}

test_numbers_render_as_they_were_written() {
  render '{replicas: 0, image: {tag: 20260101}, flags: {kube-api-burst: 2000000}}' \
    --set flags.kube-api-qps=2.5,flags.unhealthy-zone-threshold=0.0
  expect_equal 'replicas and tag' "$(query Deployment '.spec | [.replicas, .template.spec.containers[0].image]')" \
    '[0,"node-lifecycle-controller:20260101"]'
  [[ $(arguments) == *'burst=2000000 --kube-api-qps=2.5 --unhealthy-zone-threshold=0.0' ]] || fail "$(arguments)"
  render '{}' --set image.tag=0
  expect_equal 'the tag 0' "$(query Deployment '.. | .image? // empty')" node-lifecycle-controller:0
}

test_as_a_subchart() {
  mkdir -p "$scratch/parent/charts"
  helm package helm --destination "$scratch/parent/charts" >/dev/null
  echo '{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [
    {name: node-lifecycle-controller, version: "*", alias: nlc, condition: nlc.enabled}]}' >"$scratch/parent/Chart.yaml"
  helm template "$scratch/parent" --set global.a=b,nlc.enabled=true,nlc.mode=alone,nlc.nodeSelector=null >"$scratch/rendered.yaml"
  expect_equal 'the plugin can find it' \
    "$(query Deployment '.metadata.labels["app.kubernetes.io/component"]')" node-lifecycle-controller
  expect_equal 'turned off' "$(helm template "$scratch/parent" --set nlc.enabled=false)" ''
}

test_timeline() {
  local stored=node-lifecycle-controller-timeline
  local values='{replicas: 1, timeline: {volume: {persistentVolumeClaim: {claimName: kept}}}}'
  render "$values"
  [[ $(arguments) == *--timeline-file=/var/lib/nlc/* ]] || fail "no file: $(arguments)"
  expect_equal 'its volume' "$(query Deployment '[.. | select(.name? == "timeline")
    | .mountPath // .persistentVolumeClaim.claimName]')" '["/var/lib/nlc","kept"]'
  expect_equal 'a dry run needs no ConfigMap' "$(verbs_on $stored)" ''

  render "$values" --set mode=alone
  expect_equal 'a leader has no file' "$(query Deployment '.. | strings | select(contains("timeline"))')" ''
  expect_equal 'a leader stores it' "$(verbs_on $stored)" 'get list patch watch'
}

test_the_election_can_live_elsewhere() {
  render '{mode: alone, flags: {leader-elect-resource-namespace: far}}'
  expect_equal "the Lease's role and its binding" \
    "$(query '' 'select(.metadata.namespace == "far") | .kind, .subjects[]?.namespace' | sort | xargs)" \
    'Role RoleBinding ops'
}

# The program reads its flags before its kubeconfig, so a missing one shows that it took them.
program_accepts() {
  [[ $(node-lifecycle-controller --kubeconfig="$scratch/none" "$@" 2>&1) == *"$scratch/none"* ]]
}

test_chart_and_program_agree_on_flags() {
  local named settings flags
  while read -r named settings; do
    read -ra flags <<<"--${settings//,/ --}"
    if [[ $named == - ]]; then
      render '{}' --set "flags.${settings//,/,flags.}" || fail "the chart refuses $settings"
      [[ "$(arguments) " == *" ${flags[0]} "* ]] || fail "$settings is lost"
      read -ra flags < <(arguments | sed 's/[$](NODE_NAME)/worker/')
      program_accepts "${flags[@]}" || fail "the program refuses $settings"
    else
      expect_refusal '{}' "$named" --set "flags.${settings//,/,flags.}"
      if program_accepts "${flags[@]}"; then fail "the program accepts $settings"; fi
    fi
  done <<'END'
-              node-monitor-period=2s,hold-time-limit=500ms,hold-threshold=1.0,node-eviction-rate=1e-2
-              leader-elect-lease-duration=10001ms,leader-elect-resource-lock=leases,kube-api-qps=-1
-              leader-elect-renew-deadline=2401ms,dry-run=true,node-monitor-grace-period=1000ms
-              leader-elect=false,leader-elect-renew-deadline=1h,timeline-file=/more/timeline
longer         leader-elect-renew-deadline=20s
longer         leader-elect-lease-duration=10s
1.2            leader-elect-renew-deadline=2400ms
retry-period   leader-elect-retry-period=0
lease-duration leader-elect-lease-duration=.9s,leader-elect-renew-deadline=.5s,leader-elect-retry-period=.1s
grace-period   node-startup-grace-period=999ms
time-limit     hold-time-limit=0s
threshold      hold-threshold=0.0
threshold      unhealthy-zone-threshold=1.5
eviction-rate  secondary-node-eviction-rate=-0.1
node-name      node-name=Not_a_name
resource-lock  leader-elect-resource-lock=configmaps
END
}

test_every_alert_has_a_test_and_a_runbook_entry() {
  local alerts
  alerts=$(grep -ohP 'alert: \K\w+' helm/files/*.yaml | sort)
  expect_equal 'tested alerts' \
    "$(grep -oP '^ +alertname: \K\w+' test/deploy/alerts_test.yaml | sort -u)" "$alerts"
  expect_equal 'the runbook' "$(grep -oP '^### \KNodeLifecycle\w+' docs/tasks/runbook.md | sort)" "$alerts"
  expect_equal 'entries that begin with a command of the plugin' \
    "$(grep -A 2 '^### NodeLifecycle' docs/tasks/runbook.md | grep -c '^.kubectl node-lifecycle ')" "$(wc -l <<<"$alerts")"
}

test_chart_follows_the_program() {
  expect_equal 'the flags in the schema' \
    "$(jq --raw-output '.properties.flags.properties | keys[]' helm/values.schema.json | sort)" \
    "$(node-lifecycle-controller --help | grep -oP '^ +(-\w,)?--\K[-\w]+' | sort)"
  expect_equal appVersion "$(yq --raw-output .appVersion helm/Chart.yaml)" \
    "$(node-lifecycle-controller --version | cut -d' ' -f2)"
}

test_good_policy_reaches_the_program() {
  render 'policy:
    version: 1
    pools:
      - {name: edge, selector: "site in (a, b), !spot, example.com/tier!=1, cores>4", gracePeriod: 1m30s}
      - name: "007"
        selector:
          matchLabels: {ssd: "true"}
          matchExpressions: [{key: a, operator: NotIn, values: [b]}, {key: c, operator: Exists}]
        startupGracePeriod: 0.5h
        recoveryDelay: 0s
        eviction: {mode: Evict, maxWait: 10m, after: 0s, podNetworkDownAfter: 2m, removeStuckPods: true}
        fencing: {taints: [node.cloudprovider.kubernetes.io/shutdown], conditions: [PoweredOff], urgent: true}
      - {name: rest, selector: {}, eviction: {mode: Never}}'
  query ConfigMap '.data["policy.yaml"]' >"$scratch/policy.yaml"
  nlctl policy check "$scratch/policy.yaml" || fail 'the program refuses the rendered policy'
  nlctl policy check helm/values.yaml || fail 'the program refuses a values file'
}

test_chart_takes_the_examples_of_the_manual() {
  sed -n '/^pools:$/,/^```$/{/^  /p}' docs/reference/policy.md >"$scratch/pools.yaml"
  render "{fencing: {secretName: bmcs}, policy: {pools: $(yq --compact-output . "$scratch/pools.yaml")}}"
  expect_equal 'the examples' "$(query ConfigMap '.data["policy.yaml"]' | yq --raw-output '.pools[].name' | xargs)" \
    'spot database batch edge'
}

test_an_emptied_selector_does_not_come_to_match_every_node() {
  expect_refusal 'policy: {pools: [{name: a, selector: {matchLabels: }}]}' selector
}

test_a_replica_on_a_worker_does_not_dial_its_own_node() {
  render '{mode: alone, controlPlaneOnly: false}'
  expect_equal 'its API server' '' \
    "$(query Deployment '.spec.template.spec.containers[0].env[] | select(.name == "KUBERNETES_SERVICE_HOST")')"
}

test_chart_refuses_the_policies_that_the_program_does() {
  local named pools
  while read -r named pools; do
    expect_refusal "policy: {pools: [$pools]}" "$named"
    echo "pools: [$pools]" >"$scratch/policy.yaml"
    if nlctl policy check "$scratch/policy.yaml" &>/dev/null; then fail "nlctl accepts $pools"; fi
  done <<'END'
gracePeriods {name: a, selector: a, gracePeriods: 1m}
gracePeriod  {name: a, selector: a, gracePeriod: 5 minutes}
gracePeriod  {name: a, selector: a, gracePeriod: 500ms}
selector     {name: a}
selector     {name: a, selector: "a in b"}
selector     {name: a, selector: "a=b,"}
selector     {name: a, selector: !spot }
values       {name: a, selector: {matchExpressions: [{key: a, operator: In}]}}
name         {name: a b, selector: a}
twin         {name: twin, selector: a}, {name: twin, selector: b}
mode         {name: a, selector: a, eviction: {mode: evict}}
mode         {name: a, selector: a, eviction: {maxWait: 1m}}
after        {name: a, selector: a, eviction: {after: -1s}}
after        {name: a, selector: a, eviction: {after: 30}}
mode         {name: a, selector: a, eviction: {mode: Never, after: 1m}}
StuckPods    {name: a, selector: a, eviction: {removeStuckPods: always}}
urgent       {name: a, selector: a, fencing: {taints: [halted], urgent: very}}
taints       {name: a, selector: a, fencing: {taints: [], urgent: true}}
taints       {name: a, selector: a, fencing: {taints: [node.kubernetes.io/unreachable]}}
conditions   {name: a, selector: a, fencing: {conditions: [Ready]}}
name         {name: a, selector: a, fencing: {agent: {name: /bin/sh}}}
action       {name: a, selector: a, fencing: {agent: {name: fence_aws, action: Reboot}}}
END
}

for test in $(compgen -A function test_); do
  echo "$test"
  "$test"
done
((failures == 0))
