nlc_library(nlc_model
  SOURCES
    countdown.cc
    facts.cc
    outage_history.cc
    snapshot_board.cc
    workloads.cc
  PUBLIC nlc_leases)
