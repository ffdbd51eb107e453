nlc_library(nlc_controller
  SOURCES
    attempt.cc
    cluster/control.cc
    cluster/heard_since.cc
    cluster/hold.cc
    cluster/outage.cc
    cluster/zones.cc
    context.cc
    controller.cc
    dispatch.cc
    events.cc
    node/history.cc
    node/node_changes.cc
    node/node_edits.cc
    node/pod_work.cc
    node/proofs.cc
    node/taints.cc
    node/verdicts.cc
    pause.cc
    publish.cc
  PUBLIC nlc_model absl::node_hash_map
  PRIVATE absl::strings)
