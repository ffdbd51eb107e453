nlc_library(nlc_options
  SOURCES
    flag_set.cc
    logging.cc
    options.cc
  PUBLIC nlc_kube_objects nlc_kube_transport
  PRIVATE nlc_version CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)

nlc_library(nlc_relay_adapter SOURCES relay_adapter.cc PUBLIC nlc_lease_relay)
