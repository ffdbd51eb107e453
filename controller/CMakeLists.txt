nlc_library(nlc_snapshots
  SOURCES
    countdown.cc
    snapshot_board.cc
  PUBLIC nlc_heartbeats)

add_subdirectory(writer)
