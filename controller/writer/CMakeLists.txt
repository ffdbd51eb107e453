nlc_library(nlc_lease_relay
  SOURCES
    lease_relay.cc
  PUBLIC nlc_kube_client
  PRIVATE nlohmann_json::nlohmann_json)
