nlc_library(nlc_kube_config
  SOURCES
    credentials.cc
    exec_plugin.cc
    kubeconfig.cc
    kubeconfig_entry.cc
    secrets.cc
    server_url.cc
  PUBLIC nlc_base
  PRIVATE nlc_pem nlc_yaml CURL::libcurl nlohmann_json::nlohmann_json)
