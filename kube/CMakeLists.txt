nlc_library(nlc_kube_objects
  SOURCES
    objects.cc
    selector.cc
    validation.cc
  PUBLIC nlc_base)

nlc_library(nlc_kube_transport
  SOURCES
    credentials.cc
    curl_pool.cc
    curl_transfer.cc
    curl_transport.cc
    exec_plugin.cc
    kubeconfig.cc
    kubeconfig_entry.cc
    secrets.cc
    server_url.cc
    yaml_fields.cc
  PUBLIC nlc_base
  PRIVATE nlc_yaml CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto)
nlc_library(nlc_kube_client
  SOURCES
    client.cc
    decode.cc
    failure.cc
    framing.cc
    request.cc
  PUBLIC nlc_kube_objects absl::function_ref
  PRIVATE nlc_wire_proto absl::inlined_vector nlohmann_json::nlohmann_json)
target_include_directories(nlc_kube_client SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
