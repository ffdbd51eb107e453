# The API's generated code, included as "nodelifecycle/v1/service.pb.h".

set(from "${PROJECT_SOURCE_DIR}/proto")
set(to "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(schemas grpc/health/v1/health nodelifecycle/v1/incidents nodelifecycle/v1/resources
            nodelifecycle/v1/service nodelifecycle/v1/workloads)
list(TRANSFORM schemas REPLACE "(.+)" "${from}/\\1.proto" OUTPUT_VARIABLE inputs)
list(TRANSFORM schemas REPLACE "(.+)" "${to}/\\1.pb.cc" OUTPUT_VARIABLE sources)
list(APPEND sources "${to}/nodelifecycle/v1/service.grpc.pb.cc")
list(TRANSFORM sources REPLACE "cc$" "h" OUTPUT_VARIABLE headers)

file(MAKE_DIRECTORY "${to}")
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND "${PROTOC}" -I "${from}" --cpp_out "${to}" ${inputs}
  COMMAND "${PROTOC}" -I "${from}" --grpc_out "${to}"
          "--plugin=protoc-gen-grpc=${GRPC_PLUGIN}"
          "${from}/nodelifecycle/v1/service.proto"
  DEPENDS ${inputs}
  VERBATIM)

add_library(nlc_api_proto STATIC ${sources} ${headers})
target_include_directories(nlc_api_proto SYSTEM PUBLIC "${to}")
target_link_libraries(nlc_api_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)
# Generated files reuse the names of their static variables.
set_target_properties(nlc_api_proto PROPERTIES UNITY_BUILD OFF)
