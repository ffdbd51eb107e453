set(generated "${CMAKE_CURRENT_BINARY_DIR}/wire.pb.cc" "${CMAKE_CURRENT_BINARY_DIR}/wire.pb.h")
add_custom_command(
  OUTPUT ${generated}
  COMMAND "${PROTOC}" "--proto_path=${PROJECT_SOURCE_DIR}/proto"
          "--cpp_out=${PROJECT_BINARY_DIR}/proto" kubewire/wire.proto
  DEPENDS wire.proto)

add_library(nlc_wire_proto STATIC ${generated})
target_include_directories(nlc_wire_proto SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/proto")
target_link_libraries(nlc_wire_proto PUBLIC protobuf::libprotobuf)
# The programs use only its constants; its code runs in tests.
target_compile_options(nlc_wire_proto PRIVATE -O0)
