nlc_library(nlc_options
  SOURCES
    flag_set.cc
    logging.cc
    options.cc
  PUBLIC nlc_kube_objects nlc_kube_transport
  PRIVATE nlc_version CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)

nlc_library(nlc_replica SOURCES replica.cc PUBLIC nlc_election nlc_informer nlc_writer)

nlc_program(node-lifecycle-controller
  SOURCES main.cc relay_adapter.cc
  LIBRARIES nlc_api nlc_metrics nlc_options nlc_policy nlc_replica nlc_version)
