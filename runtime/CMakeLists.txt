nlc_library(nlc_runtime
  SOURCES
    action_log.cc
    event_correlator.cc
    event_recorder.cc
    informers.cc
    lease_relay.cc
    limiter.cc
    outcomes.cc
    replica.cc
    requests.cc
    writer.cc
  PUBLIC nlc_controller nlc_election
  PRIVATE nlohmann_json::nlohmann_json)
