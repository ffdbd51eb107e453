nlc_library(nlc_snapshots
  SOURCES
    countdown.cc
    outage_history.cc
    snapshot_board.cc
  PUBLIC nlc_heartbeats)

nlc_library(nlc_controller
  SOURCES
    attempt.cc
    context.cc
    control.cc
    controller.cc
    dispatch.cc
    events.cc
    heard_since.cc
    history.cc
    hold.cc
    node_changes.cc
    node_edits.cc
    outage.cc
    pause.cc
    pod_work.cc
    proofs.cc
    publish.cc
    taints.cc
    verdicts.cc
    zones.cc
  PUBLIC nlc_snapshots absl::node_hash_map
  PRIVATE absl::strings)

add_subdirectory(writer)
