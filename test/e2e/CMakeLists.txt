nlc_library(nlc_e2e_fixture SOURCES fixture.cc PUBLIC nlc_harness GTest::gmock)
target_compile_options(nlc_e2e_fixture PRIVATE -O0)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
nlc_program(e2e_test
  SOURCES ${tests}
  LIBRARIES nlc_e2e_fixture nlc_kube_transport nlc_sim GTest::gtest_main)
target_compile_options(e2e_test PRIVATE -O0)
add_dependencies(e2e_test kubectl-node_lifecycle node-lifecycle-controller nlctl)

# These tests mostly wait for grace periods, so the shards run side by side even on a small machine.
# Each has a control plane of its own.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME e2e_test_${shard} COMMAND e2e_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(e2e_test_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}"
    LABELS e2e
    TIMEOUT 1200)
endforeach()
