# With NLC_FUZZ each NAME_fuzzer.cc is a libFuzzer program, which scripts/fuzz runs. Without it, it
# is a test that replays corpus/NAME.

set(frame_library nlc_kube_client)
set(kubeconfig_library nlc_kube_transport)
set(object_library nlc_kube_client)
set(policy_library nlc_policy)

if(NOT NLC_FUZZ)
  nlc_library(nlc_fuzz_replay SOURCES replay.cc)
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_fuzzer.cc)
foreach(source IN LISTS sources)
  string(REPLACE _fuzzer.cc "" name ${source})
  nlc_program(${name}_fuzzer SOURCES ${source} LIBRARIES ${${name}_library})
  if(NLC_FUZZ)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${name}_fuzzer PRIVATE -O0)
    target_link_libraries(${name}_fuzzer PRIVATE nlc_fuzz_replay)
    add_test(NAME ${name}_fuzzer COMMAND ${name}_fuzzer "${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name}")
    set_tests_properties(${name}_fuzzer PROPERTIES LABELS unit TIMEOUT 60)
    add_dependencies(unit_tests ${name}_fuzzer)
  endif()
endforeach()
