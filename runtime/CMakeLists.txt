nlc_library(nlc_runtime
  SOURCES
    event_correlator.cc
    event_recorder.cc
    lease_relay.cc
    relay_adapter.cc
    replica.cc
    requests.cc
    writer.cc
  PUBLIC nlc_controller nlc_election
  PRIVATE nlohmann_json::nlohmann_json)
