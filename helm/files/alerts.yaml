# Each alert has an entry in docs/tasks/runbook.md. Every replica exports the same
# gauges, so each rule folds them into one alert. The chart narrows the `job` matcher to its release.
groups:
  - name: node-lifecycle-controller
    rules:
      - alert: NodeLifecycleDown
        expr: absent(up{job="node-lifecycle-controller"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of node-lifecycle-controller can be scraped.

      - alert: NodeLifecycleNoLeader
        expr: |
          max by (namespace, job) (node_lifecycle_leading{job="node-lifecycle-controller"}) == 0
          and
          min by (namespace, job) (node_lifecycle_dry_run{job="node-lifecycle-controller"}) == 0
          unless
          min by (namespace, job) (node_lifecycle_companion{job="node-lifecycle-controller"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so failed nodes go unmarked and new ones keep their taint.

      - alert: NodeLifecycleStaleView
        expr: |
          max by (namespace, job, resource) (
            node_lifecycle_cache_age_seconds{job="node-lifecycle-controller"}
            > ignoring (resource) group_left
            node_lifecycle_grace_period_seconds{job="node-lifecycle-controller"}
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica's view of {{ $labels.resource }} is older than the grace period.

      - alert: NodeLifecycleApiOutage
        expr: |
          min by (namespace, job) (
            max without (cause) (node_lifecycle_outage{job="node-lifecycle-controller"})
          ) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica has a sign that the API server works, so no node is judged.

      - alert: NodeLifecycleHoldActive
        expr: |
          max by (namespace, job) (
            node_lifecycle_hold_state{job="node-lifecycle-controller", state="active"}
          ) == 1
        labels: {severity: critical}
        annotations:
          summary: Nearly every worker is silent. Unless this is a dry run, evictions are held until the time limit.

      - alert: NodeLifecycleWritesFailing
        expr: |
          sum by (namespace, job, step) (
            rate(node_lifecycle_actions_total{job="node-lifecycle-controller", result="failed", step!="check_power"}[5m])
          ) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Writes for the step {{ $labels.step }} keep failing.

      - alert: NodeLifecycleZoneDisrupted
        expr: |
          max by (namespace, job, region, zone) (
            node_lifecycle_zone_state{job="node-lifecycle-controller", state!="normal"} == 1
            and ignoring (state)
            node_lifecycle_zone_nodes{job="node-lifecycle-controller"} > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most nodes in zone "{{ $labels.zone }}" are not Ready.

      - alert: NodeLifecyclePodNetworkDown
        expr: |
          max by (namespace, job) (node_lifecycle_pod_network_down_nodes{job="node-lifecycle-controller"}) > 0
        labels: {severity: warning}
        annotations:
          summary: The pods of {{ $value }} Ready nodes cannot be reached, and still get traffic.

      - alert: NodeLifecyclePodsLeftUnready
        expr: |
          max by (namespace, job) (node_lifecycle_pods_left_unready{job="node-lifecycle-controller"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods are still marked unready, though their nodes have recovered."

      - alert: NodeLifecycleRivalController
        expr: |
          min by (namespace, job) (node_lifecycle_rival_age_seconds{job="node-lifecycle-controller"}) < 3600
        labels: {severity: warning}
        annotations:
          summary: Another controller did the same job in the last hour, which defeats holds and pauses.

      - alert: NodeLifecyclePolicyRejected
        expr: |
          max by (namespace, job) (node_lifecycle_policy_rejected{job="node-lifecycle-controller"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy file is rejected, so its changes are not in force.

      - alert: NodeLifecyclePolicyMissing
        expr: |
          max by (namespace, job) (node_lifecycle_policy_missing{job="node-lifecycle-controller"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica has never read a good policy, and evicts nothing while it leads.

      - alert: NodeLifecycleClusterPauseForgotten
        expr: |
          max by (namespace, job) (
            node_lifecycle_cluster_pause_age_seconds{job="node-lifecycle-controller"} > 2 * 3600
            and
            node_lifecycle_cluster_pause_remaining_seconds{job="node-lifecycle-controller"} > 24 * 3600
          )
        labels: {severity: warning}
        annotations:
          summary: The cluster has been paused for over two hours, with no expiry in the next day.

      - alert: NodeLifecycleNodePauseForgotten
        expr: |
          max by (namespace, job) (
            node_lifecycle_oldest_node_pause_age_seconds{job="node-lifecycle-controller"}
          ) > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: A node has been paused for over a day.

      - alert: NodeLifecycleEvictionsBlocked
        expr: |
          max by (namespace, job) (
            node_lifecycle_withheld_nodes{job="node-lifecycle-controller", step="evict_pods", obstacle="disruption_budget"}
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Disruption budgets refuse the eviction of pods from {{ $value }} nodes.

      - alert: NodeLifecycleProbesBlind
        expr: |
          max by (namespace, job) (
            sum without (finding) (node_lifecycle_probe_nodes{job="node-lifecycle-controller", finding!~"answers|lost"})
            /
            sum without (finding) (node_lifecycle_probe_nodes{job="node-lifecycle-controller"})
          ) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot probe {{ $value | humanizePercentage }} of the nodes, so their dead pods stay in Services for longer.

      - alert: NodeLifecycleFindingsNotExchanged
        expr: |
          max by (namespace, job) (node_lifecycle_probe_exchange_failing{job="node-lifecycle-controller"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot tell the others what its probes see, so dead pods stay in Services for longer.

      - alert: NodeLifecycleNobodyActs
        expr: |
          max by (namespace, job) (node_lifecycle_unattended_nodes{job="node-lifecycle-controller"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The built-in controller has not acted on {{ $value }} nodes, and this release does not take its place.

      - alert: NodeLifecycleCompanionNoLeader
        expr: |
          max by (namespace, job) (node_lifecycle_leading{job="node-lifecycle-controller"}) == 0
          and
          min by (namespace, job) (node_lifecycle_dry_run{job="node-lifecycle-controller"}) == 0
          and
          min by (namespace, job) (node_lifecycle_companion{job="node-lifecycle-controller"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No replica leads, so the built-in controller acts alone, and ignores pauses and holds.

      - alert: NodeLifecycleWriteRefused
        expr: |
          max by (namespace, job, write) (node_lifecycle_write_refused{job="node-lifecycle-controller"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The cluster refuses writes of {{ $labels.write }}, so the features that need them are off.

      - alert: NodeLifecycleGracePeriodContradicted
        expr: |
          max by (namespace, job) (node_lifecycle_built_in_grace_contradicted{job="node-lifecycle-controller"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The built-in controller's last verdict does not fit --built-in-grace-period.

      - alert: NodeLifecycleLongShield
        expr: |
          max by (namespace, job) (node_lifecycle_shielded_nodes{job="node-lifecycle-controller"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: For half an hour, shields have kept silent nodes Ready, and so from the provider's repair.

      - alert: NodeLifecycleWorkloadsDown
        expr: |
          max by (namespace, job, workload) (
            node_lifecycle_workload_down_seconds{job="node-lifecycle-controller"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.workload }} has been down for {{ $value | humanizeDuration }}, because of a node."

      - alert: NodeLifecycleWorkloadsHurt
        expr: |
          max by (namespace, job) (node_lifecycle_hurt_workloads{job="node-lifecycle-controller"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: For half an hour there have been pods on failing nodes, now of {{ $value }} workloads.

      - alert: NodeLifecycleTimelineFailing
        expr: |
          max by (namespace, job) (node_lifecycle_timeline_failing{job="node-lifecycle-controller"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The timeline cannot be read or stored, so a restart would lose it.

      - alert: NodeLifecycleFenceAgentFailing
        expr: |
          max by (namespace, job) (node_lifecycle_fence_agent_faults{job="node-lifecycle-controller"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The fence agent fails its check for {{ $value }} nodes, so it would not fence them.

      - alert: NodeLifecycleMachinesSwitchedOff
        expr: |
          max by (namespace, job) (node_lifecycle_switched_off_nodes{job="node-lifecycle-controller"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} machines were switched off, and stay off until you switch them on."
