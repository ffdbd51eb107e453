nlc_library(nlc_runtime
  SOURCES
    action_log.cc
    event_correlator.cc
    event_recorder.cc
    forecaster.cc
    informers.cc
    lease_relay.cc
    limiter.cc
    probing.cc
    replica.cc
    requests.cc
    timeline_keeper.cc
    writer.cc
  PUBLIC nlc_controller nlc_election nlc_fencing nlc_probes nlc_timeline
  PRIVATE nlohmann_json::nlohmann_json)
