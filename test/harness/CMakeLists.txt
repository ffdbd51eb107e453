nlc_library(nlc_harness
  SOURCES
    certificates.cc
    client.cc
    control_plane.cc
    controller.cc
    fault_proxy.cc
    files.cc
    fleet.cc
    http_server.cc
    kubelet.cc
    manifests.cc
    objects.cc
    observer.cc
    process.cc
    socket.cc
    stub_server.cc
    tcp_relay.cc
    tls_stream.cc
    wait.cc
    webhook.cc
  PUBLIC nlc_base nlohmann_json::nlohmann_json
  PRIVATE absl::strings CURL::libcurl OpenSSL::Crypto OpenSSL::SSL)

# The API server sets the pace, and optimising the JSON library takes minutes.
target_compile_options(nlc_harness PRIVATE -O0)
