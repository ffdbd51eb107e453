nlc_library(nlc_runtime
  SOURCES
    action_log.cc
    event_correlator.cc
    event_recorder.cc
    forecaster.cc
    informers.cc
    lease_relay.cc
    limiter.cc
    outcomes.cc
    probing.cc
    replica.cc
    requests.cc
    writer.cc
  PUBLIC nlc_controller nlc_election nlc_probes
  PRIVATE nlohmann_json::nlohmann_json)

# Apart, so that the simulation needs no gRPC.
nlc_library(nlc_timeline_keeper SOURCES timeline_keeper.cc PUBLIC nlc_runtime nlc_timeline)
