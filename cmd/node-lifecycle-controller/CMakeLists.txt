nlc_library(nlc_options
  SOURCES
    logging.cc
    options.cc
  PUBLIC nlc_kube_objects nlc_kube_config
  PRIVATE nlc_version CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)

nlc_program(node-lifecycle-controller
  SOURCES main.cc
  LIBRARIES nlc_api nlc_kube_transport nlc_metrics nlc_options nlc_policy nlc_probe_sockets
            nlc_runtime nlc_version PkgConfig::uuid)
