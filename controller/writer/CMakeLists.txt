nlc_library(nlc_writer
  SOURCES
    event_correlator.cc
    event_recorder.cc
    lease_relay.cc
    requests.cc
    writer.cc
  PUBLIC nlc_controller nlc_kube_client
  PRIVATE nlohmann_json::nlohmann_json)
