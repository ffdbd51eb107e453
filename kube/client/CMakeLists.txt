nlc_library(nlc_kube_client
  SOURCES
    client.cc
    decode.cc
    decode_container.cc
    failure.cc
    framing.cc
    request.cc
  PUBLIC nlc_kube_objects absl::function_ref
  PRIVATE nlc_wire_proto absl::inlined_vector nlohmann_json::nlohmann_json)
target_include_directories(nlc_kube_client SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
