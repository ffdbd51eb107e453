# For `promtool test rules`. Replicas a and b export together, and one value lasts a minute. Each
# case shows its alert firing once, and quiet in the situation most like it.
rule_files:
  - ../../helm/files/alerts.yaml
  - ../../helm/files/absence-alert.yaml

tests:
  - name: one replica down is no outage, but both are
    interval: 1m
    input_series:
      - series: up{job="node-lifecycle-controller", instance="a"}
        values: 0x20
      - series: up{job="node-lifecycle-controller", instance="b"}
        values: 1x9 0x10
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecycleDown, exp_alerts: []}
      - eval_time: 16m
        alertname: NodeLifecycleDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No replica of node-lifecycle-controller can be scraped.

  - name: a change of leader is quiet, and a lasting gap is not
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 1 1 0x20
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="b"}
        values: 0 0 0 1x6 0x10
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="a"}
        values: 0x20
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="b"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 2m, alertname: NodeLifecycleNoLeader, exp_alerts: []}
      - {eval_time: 9m, alertname: NodeLifecycleNoLeader, exp_alerts: []}
      - eval_time: 13m
        alertname: NodeLifecycleNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: No replica leads, so failed nodes go unmarked and new ones keep their taint.

  - name: nobody leads in dry-run
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 0x20
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="b"}
        values: 0x20
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="a"}
        values: 1x20
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="b"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 15m, alertname: NodeLifecycleNoLeader, exp_alerts: []}

  - name: a quiet cluster is not stale, but a stuck watch is
    interval: 1m
    input_series:
      - series: node_lifecycle_cache_age_seconds{job="node-lifecycle-controller", instance="a", resource="pods"}
        values: 25x20
      - series: node_lifecycle_cache_age_seconds{job="node-lifecycle-controller", instance="a", resource="leases"}
        values: 1x9 60+60x10
      - series: node_lifecycle_cache_age_seconds{job="node-lifecycle-controller", instance="b", resource="leases"}
        values: 1x9 60+60x10
      - series: node_lifecycle_grace_period_seconds{job="node-lifecycle-controller", instance="a"}
        values: 50x20
      - series: node_lifecycle_grace_period_seconds{job="node-lifecycle-controller", instance="b"}
        values: 50x20
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecycleStaleView, exp_alerts: []}
      - eval_time: 16m
        alertname: NodeLifecycleStaleView
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller, resource: leases}
            exp_annotations:
              summary: A replica's view of leases is older than the grace period.

  - name: an outage counts once every replica has it
    interval: 1m
    input_series:
      - series: node_lifecycle_outage{job="node-lifecycle-controller", instance="a", cause="no_proof"}
        values: 1x20
      - series: node_lifecycle_outage{job="node-lifecycle-controller", instance="a", cause="writes_fail"}
        values: 0x20
      - series: node_lifecycle_outage{job="node-lifecycle-controller", instance="b", cause="writes_fail"}
        values: 0x9 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecycleApiOutage, exp_alerts: []}
      - eval_time: 13m
        alertname: NodeLifecycleApiOutage
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: No replica has a sign that the API server works, so no node is judged.

  - name: a hold fires at once, and a suspicion does not
    interval: 1m
    input_series:
      - series: node_lifecycle_hold_state{job="node-lifecycle-controller", instance="a", state="suspected"}
        values: 1 0
      - series: node_lifecycle_hold_state{job="node-lifecycle-controller", instance="a", state="active"}
        values: 0 1
      - series: node_lifecycle_hold_state{job="node-lifecycle-controller", instance="b", state="active"}
        values: 0 1
    alert_rule_test:
      - {eval_time: 0m, alertname: NodeLifecycleHoldActive, exp_alerts: []}
      - eval_time: 1m
        alertname: NodeLifecycleHoldActive
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: Nearly every worker is silent. Unless this is a dry run, evictions are held until the time limit.

  - name: one failed write is quiet, and steady failure fires across a change of leader
    interval: 1m
    input_series:
      - series: node_lifecycle_actions_total{job="node-lifecycle-controller", instance="a", step="evict_pods", result="failed"}
        values: 0 0 1x28
      - series: node_lifecycle_actions_total{job="node-lifecycle-controller", instance="a", step="evict_pods", result="applied"}
        values: 0+9x30
      - series: node_lifecycle_actions_total{job="node-lifecycle-controller", instance="a", step="taint", result="failed"}
        values: 0x9 0+5x5 25x15
      - series: node_lifecycle_actions_total{job="node-lifecycle-controller", instance="b", step="taint", result="failed"}
        values: 0x14 0+5x15
    alert_rule_test:
      - {eval_time: 13m, alertname: NodeLifecycleWritesFailing, exp_alerts: []}
      - eval_time: 25m
        alertname: NodeLifecycleWritesFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller, step: taint}
            exp_annotations:
              summary: Writes for the step taint keep failing.

  - name: a worsening zone is one alert, and an empty zone is none
    interval: 1m
    input_series:
      - series: node_lifecycle_zone_state{job="node-lifecycle-controller", instance="a", zone="fine", state="normal"}
        values: 1x9
      - series: node_lifecycle_zone_state{job="node-lifecycle-controller", instance="a", zone="gone", state="full_disruption"}
        values: 1x9
      - series: node_lifecycle_zone_state{job="node-lifecycle-controller", instance="a", zone="east", state="partial_disruption"}
        values: 1x2 0x6
      - series: node_lifecycle_zone_state{job="node-lifecycle-controller", instance="a", zone="east", state="full_disruption"}
        values: 0x2 1x6
      - series: node_lifecycle_zone_state{job="node-lifecycle-controller", instance="b", zone="east", state="full_disruption"}
        values: 0x2 1x6
      - series: node_lifecycle_zone_nodes{job="node-lifecycle-controller", instance="a", zone="fine"}
        values: 9x9
      - series: node_lifecycle_zone_nodes{job="node-lifecycle-controller", instance="a", zone="gone"}
        values: 0x9
      - series: node_lifecycle_zone_nodes{job="node-lifecycle-controller", instance="a", zone="east"}
        values: 9x9
      - series: node_lifecycle_zone_nodes{job="node-lifecycle-controller", instance="b", zone="east"}
        values: 9x9
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeLifecycleZoneDisrupted, exp_alerts: []}
      - eval_time: 6m
        alertname: NodeLifecycleZoneDisrupted
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller, zone: east}
            exp_annotations:
              summary: Most nodes in zone "east" are not Ready.

  - name: a broken pod network alerts at once, until it is mended
    interval: 1m
    input_series:
      - series: node_lifecycle_pod_network_down_nodes{job="node-lifecycle-controller", instance="a"}
        values: 0 2 0
      - series: node_lifecycle_pod_network_down_nodes{job="node-lifecycle-controller", instance="b"}
        values: 0 2 0
    alert_rule_test:
      - eval_time: 1m
        alertname: NodeLifecyclePodNetworkDown
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The pods of 2 Ready nodes cannot be reached, and still get traffic.
      - {eval_time: 2m, alertname: NodeLifecyclePodNetworkDown, exp_alerts: []}

  - name: unready pods are not counted twice
    interval: 1m
    input_series:
      - series: node_lifecycle_pods_left_unready{job="node-lifecycle-controller", instance="a"}
        values: 0x9 3x10
      - series: node_lifecycle_pods_left_unready{job="node-lifecycle-controller", instance="b"}
        values: 0x9 3x10
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecyclePodsLeftUnready, exp_alerts: []}
      - eval_time: 16m
        alertname: NodeLifecyclePodsLeftUnready
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: 3 pods are still marked unready, though their nodes have recovered.

  - name: only the leader sees a rival, and the alert ends an hour later
    interval: 1m
    input_series:
      - series: node_lifecycle_rival_age_seconds{job="node-lifecycle-controller", instance="a"}
        values: 0+60x70
      - series: node_lifecycle_rival_age_seconds{job="node-lifecycle-controller", instance="b"}
        values: 99999x70
    alert_rule_test:
      - eval_time: 1m
        alertname: NodeLifecycleRivalController
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: Another controller did the same job in the last hour, which defeats holds and pauses.
      - {eval_time: 61m, alertname: NodeLifecycleRivalController, exp_alerts: []}

  - name: a rejected policy
    interval: 1m
    input_series:
      - series: node_lifecycle_policy_rejected{job="node-lifecycle-controller", instance="a"}
        values: 0x9 1x10
      - series: node_lifecycle_policy_rejected{job="node-lifecycle-controller", instance="b"}
        values: 0x9 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecyclePolicyRejected, exp_alerts: []}
      - eval_time: 16m
        alertname: NodeLifecyclePolicyRejected
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The policy file is rejected, so its changes are not in force.

  - name: a standby that restarted on a rejected policy
    interval: 1m
    input_series:
      - series: node_lifecycle_policy_missing{job="node-lifecycle-controller", instance="a"}
        values: 0x20
      - series: node_lifecycle_policy_missing{job="node-lifecycle-controller", instance="b"}
        values: 0x9 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecyclePolicyMissing, exp_alerts: []}
      - eval_time: 13m
        alertname: NodeLifecyclePolicyMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: A replica has never read a good policy, and evicts nothing while it leads.

  - name: a pause with a far expiry, though one replica restarted
    interval: 1m
    input_series:
      - series: node_lifecycle_cluster_pause_age_seconds{job="node-lifecycle-controller", instance="a"}
        values: 0+60x130
      - series: node_lifecycle_cluster_pause_age_seconds{job="node-lifecycle-controller", instance="b"}
        values: 0+60x99 0+60x30
      - series: node_lifecycle_cluster_pause_remaining_seconds{job="node-lifecycle-controller", instance="a"}
        values: 999999-60x130
      - series: node_lifecycle_cluster_pause_remaining_seconds{job="node-lifecycle-controller", instance="b"}
        values: 999999-60x130
    alert_rule_test:
      - {eval_time: 119m, alertname: NodeLifecycleClusterPauseForgotten, exp_alerts: []}
      - eval_time: 121m
        alertname: NodeLifecycleClusterPauseForgotten
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The cluster has been paused for over two hours, with no expiry in the next day.

  - name: a long pause that will soon expire
    interval: 1m
    input_series:
      - series: node_lifecycle_cluster_pause_age_seconds{job="node-lifecycle-controller", instance="a"}
        values: 9000+60x9
      - series: node_lifecycle_cluster_pause_remaining_seconds{job="node-lifecycle-controller", instance="a"}
        values: 3600-60x9
    alert_rule_test:
      - {eval_time: 5m, alertname: NodeLifecycleClusterPauseForgotten, exp_alerts: []}

  - name: a node paused for a day
    interval: 1m
    input_series:
      - series: node_lifecycle_oldest_node_pause_age_seconds{job="node-lifecycle-controller", instance="a"}
        values: 86100+60x10
      - series: node_lifecycle_oldest_node_pause_age_seconds{job="node-lifecycle-controller", instance="b"}
        values: 86100+60x10
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeLifecycleNodePauseForgotten, exp_alerts: []}
      - eval_time: 6m
        alertname: NodeLifecycleNodePauseForgotten
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: A node has been paused for over a day.

  - name: ours acts, is uninstalled, and the built-in one returns
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 1x9 stale
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="b"}
        values: 0x9 stale
      - series: workqueue_depth{job="kube-controller-manager", name="node_lifecycle_controller"}
        values: _x20 0x9
    alert_rule_test:
      - {eval_time: 9m, alertname: NodeLifecycleControllerAbsent, exp_alerts: []}
      - eval_time: 16m
        alertname: NodeLifecycleControllerAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Neither node-lifecycle-controller nor the built-in controller is acting.
      - {eval_time: 21m, alertname: NodeLifecycleControllerAbsent, exp_alerts: []}

  - name: a dry-run release is no controller
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 0x9
    alert_rule_test:
      - eval_time: 6m
        alertname: NodeLifecycleControllerAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Neither node-lifecycle-controller nor the built-in controller is acting.

  - name: a budget that delays an eviction is quiet, as is a pause, and one that blocks it is not
    interval: 1m
    input_series:
      - series: node_lifecycle_withheld_nodes{job="node-lifecycle-controller", instance="a", step="evict_pods", obstacle="disruption_budget"}
        values: 1x7 0 2x15
      - series: node_lifecycle_withheld_nodes{job="node-lifecycle-controller", instance="b", step="evict_pods", obstacle="disruption_budget"}
        values: 1x7 0 2x15
      - series: node_lifecycle_withheld_nodes{job="node-lifecycle-controller", instance="a", step="evict_pods", obstacle="node_pause"}
        values: 3x24
    alert_rule_test:
      - {eval_time: 7m, alertname: NodeLifecycleEvictionsBlocked, exp_alerts: []}
      - {eval_time: 15m, alertname: NodeLifecycleEvictionsBlocked, exp_alerts: []}
      - eval_time: 20m
        alertname: NodeLifecycleEvictionsBlocked
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: Disruption budgets refuse the eviction of pods from 2 nodes.

  - name: lost machines and a few hidden ones are not blindness, but one replica that sees little is
    interval: 1m
    input_series:
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="a", finding="answers"}
        values: 4x30
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="a", finding="lost"}
        values: 5x30
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="a", finding="never_answered"}
        values: 1x30
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="b", finding="answers"}
        values: 10x14 6x15
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="b", finding="blind"}
        values: 0x14 2x15
      - series: node_lifecycle_probe_nodes{job="node-lifecycle-controller", instance="b", finding="no_room"}
        values: 0x14 2x15
    alert_rule_test:
      - {eval_time: 14m, alertname: NodeLifecycleProbesBlind, exp_alerts: []}
      - {eval_time: 20m, alertname: NodeLifecycleProbesBlind, exp_alerts: []}
      - eval_time: 26m
        alertname: NodeLifecycleProbesBlind
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: A replica cannot probe 40% of the nodes, so their dead pods stay in Services for longer.

  - name: a passing failure to exchange findings is quiet, and a lasting one is not
    interval: 1m
    input_series:
      - series: node_lifecycle_probe_exchange_failing{job="node-lifecycle-controller", instance="a"}
        values: 0x15
      - series: node_lifecycle_probe_exchange_failing{job="node-lifecycle-controller", instance="b"}
        values: 1 1 1 0 1x11
    alert_rule_test:
      - {eval_time: 6m, alertname: NodeLifecycleFindingsNotExchanged, exp_alerts: []}
      - eval_time: 10m
        alertname: NodeLifecycleFindingsNotExchanged
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: A replica cannot tell the others what its probes see, so dead pods stay in Services for longer.

  - name: the built-in controller restarts, and later stays off
    interval: 1m
    input_series:
      - series: node_lifecycle_unattended_nodes{job="node-lifecycle-controller", instance="a"}
        values: 0 1 0 0 3x5
      - series: node_lifecycle_unattended_nodes{job="node-lifecycle-controller", instance="b"}
        values: 0 1 0 0 3x5
    alert_rule_test:
      - {eval_time: 1m, alertname: NodeLifecycleNobodyActs, exp_alerts: []}
      - {eval_time: 3m, alertname: NodeLifecycleNobodyActs, exp_alerts: []}
      - eval_time: 7m
        alertname: NodeLifecycleNobodyActs
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: The built-in controller has not acted on 3 nodes, and this release does not take its place.

  - name: a companion without a leader is only a warning
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 1x4 0x9
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="a"}
        values: 0x14
      - series: node_lifecycle_companion{job="node-lifecycle-controller", instance="a"}
        values: 1x14
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeLifecycleCompanionNoLeader, exp_alerts: []}
      - {eval_time: 8m, alertname: NodeLifecycleNoLeader, exp_alerts: []}
      - eval_time: 8m
        alertname: NodeLifecycleCompanionNoLeader
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: No replica leads, so the built-in controller acts alone, and ignores pauses and holds.

  - name: nobody leads a companion in dry-run
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 0x9
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="a"}
        values: 1x9
      - series: node_lifecycle_companion{job="node-lifecycle-controller", instance="a"}
        values: 1x9
    alert_rule_test:
      - {eval_time: 8m, alertname: NodeLifecycleCompanionNoLeader, exp_alerts: []}

  - name: a release that acts alone and has no leader is no companion
    interval: 1m
    input_series:
      - series: node_lifecycle_leading{job="node-lifecycle-controller", instance="a"}
        values: 0x9
      - series: node_lifecycle_dry_run{job="node-lifecycle-controller", instance="a"}
        values: 0x9
      - series: node_lifecycle_companion{job="node-lifecycle-controller", instance="a"}
        values: 0x9
    alert_rule_test:
      - {eval_time: 8m, alertname: NodeLifecycleCompanionNoLeader, exp_alerts: []}
      - eval_time: 8m
        alertname: NodeLifecycleNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller}
            exp_annotations:
              summary: No replica leads, so failed nodes go unmarked and new ones keep their taint.

  - name: only the write that stays refused is named
    interval: 1m
    input_series:
      - series: node_lifecycle_write_refused{job="node-lifecycle-controller", instance="a", write="node_leases"}
        values: 1x9
      - series: node_lifecycle_write_refused{job="node-lifecycle-controller", instance="b", write="node_leases"}
        values: 0x9
      - series: node_lifecycle_write_refused{job="node-lifecycle-controller", instance="a", write="taints"}
        values: 1 1 0x7
    alert_rule_test:
      - {eval_time: 1m, alertname: NodeLifecycleWriteRefused, exp_alerts: []}
      - eval_time: 6m
        alertname: NodeLifecycleWriteRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller, write: node_leases}
            exp_annotations:
              summary: The cluster refuses writes of node_leases, so the features that need them are off.

  - name: a verdict contradicts the grace period, and the next agrees with it
    interval: 1m
    input_series:
      - series: node_lifecycle_built_in_grace_contradicted{job="node-lifecycle-controller", instance="a"}
        values: 0 0 1 1 0 0
      - series: node_lifecycle_built_in_grace_contradicted{job="node-lifecycle-controller", instance="b"}
        values: 0x5
    alert_rule_test:
      - {eval_time: 1m, alertname: NodeLifecycleGracePeriodContradicted, exp_alerts: []}
      - eval_time: 2m
        alertname: NodeLifecycleGracePeriodContradicted
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The built-in controller's last verdict does not fit --built-in-grace-period.
      - {eval_time: 5m, alertname: NodeLifecycleGracePeriodContradicted, exp_alerts: []}

  - name: a hold's shields are quiet, and a forgotten pause's is not
    interval: 1m
    input_series:
      - series: node_lifecycle_shielded_nodes{job="node-lifecycle-controller", instance="a"}
        values: 100x15 0 1x40
      - series: node_lifecycle_shielded_nodes{job="node-lifecycle-controller", instance="b"}
        values: 100x15 0 1x40
    alert_rule_test:
      - {eval_time: 15m, alertname: NodeLifecycleLongShield, exp_alerts: []}
      - {eval_time: 40m, alertname: NodeLifecycleLongShield, exp_alerts: []}
      - eval_time: 48m
        alertname: NodeLifecycleLongShield
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: For half an hour, shields have kept silent nodes Ready, and so from the provider's repair.

  - name: a workload that is soon back is quiet, and one that stays down is not
    interval: 1m
    input_series:
      - series: node_lifecycle_workload_down_seconds{job="node-lifecycle-controller", workload="shop/Deployment/web", instance="a"}
        values: _ 30 90 stale 20+60x40
      - series: node_lifecycle_workload_down_seconds{job="node-lifecycle-controller", workload="shop/Deployment/web", instance="b"}
        values: _ 30 90 stale 20+60x40
      - series: node_lifecycle_hurt_workloads{job="node-lifecycle-controller", instance="a"}
        values: 0 5 5 0 7x40
      - series: node_lifecycle_hurt_workloads{job="node-lifecycle-controller", instance="b"}
        values: 0 5 5 0 7x40
    alert_rule_test:
      - {eval_time: 2m, alertname: NodeLifecycleWorkloadsDown, exp_alerts: []}
      - eval_time: 7m
        alertname: NodeLifecycleWorkloadsDown
        exp_alerts:
          - exp_labels: {severity: critical, job: node-lifecycle-controller, workload: shop/Deployment/web}
            exp_annotations:
              summary: shop/Deployment/web has been down for 3m 20s, because of a node.
      - {eval_time: 32m, alertname: NodeLifecycleWorkloadsHurt, exp_alerts: []}
      - eval_time: 35m
        alertname: NodeLifecycleWorkloadsHurt
        exp_alerts:
          - exp_labels: {severity: info, job: node-lifecycle-controller}
            exp_annotations:
              summary: For half an hour there have been pods on failing nodes, now of 7 workloads.

  - name: one failed write of the timeline is quiet, and a lasting failure is not
    interval: 1m
    input_series:
      - series: node_lifecycle_timeline_failing{job="node-lifecycle-controller", instance="a"}
        values: 0 1 0 1x15
      - series: node_lifecycle_timeline_failing{job="node-lifecycle-controller", instance="b"}
        values: 0x18
    alert_rule_test:
      - {eval_time: 12m, alertname: NodeLifecycleTimelineFailing, exp_alerts: []}
      - eval_time: 14m
        alertname: NodeLifecycleTimelineFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The timeline cannot be read or stored, so a restart would lose it.

  - name: one failed check of a fence agent is quiet, and a machine that we switched off is not
    interval: 1m
    input_series:
      - series: node_lifecycle_fence_agent_faults{job="node-lifecycle-controller", instance="a"}
        values: 0 1 0 2x15
      - series: node_lifecycle_switched_off_nodes{job="node-lifecycle-controller", instance="a"}
        values: 0 0 2x5
    alert_rule_test:
      - {eval_time: 12m, alertname: NodeLifecycleFenceAgentFailing, exp_alerts: []}
      - eval_time: 14m
        alertname: NodeLifecycleFenceAgentFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: The fence agent fails its check for 2 nodes, so it would not fence them.
      - {eval_time: 1m, alertname: NodeLifecycleMachinesSwitchedOff, exp_alerts: []}
      - eval_time: 2m
        alertname: NodeLifecycleMachinesSwitchedOff
        exp_alerts:
          - exp_labels: {severity: warning, job: node-lifecycle-controller}
            exp_annotations:
              summary: 2 machines were switched off, and stay off until you switch them on.
