nlc_library(nlc_model
  SOURCES
    countdown.cc
    outage_history.cc
    snapshot_board.cc
  PUBLIC nlc_leases)
