nlc_library(nlc_nodes
  SOURCES
    bmcs.cc
    caller.cc
    cgroup.cc
    cluster.cc
    endpoint_watch.cc
    host.cc
    host_settings.cc
    images.cc
    network.cc
    refusal.cc
    replicas.cc
    sandbox.cc
    system.cc
    web_service.cc
  PUBLIC nlc_harness nlc_release
  PRIVATE absl::strings)

nlc_program(test_host SOURCES test_host.cc LIBRARIES nlc_nodes)
nlc_program(idle_cluster SOURCES idle_cluster.cc LIBRARIES nlc_nodes)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
nlc_program(nodes_test SOURCES main.cc ${tests} LIBRARIES nlc_nodes GTest::gmock)
add_dependencies(nodes_test idle_cluster kubectl-node_lifecycle nlctl node-lifecycle-controller test_host)

foreach(target nlc_nodes test_host idle_cluster nodes_test)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# These need root, so CTest sees them only when given `-C nodes`, as by scripts/test-nodes.
function(nlc_nodes_test name labels filter)
  add_test(NAME ${name} CONFIGURATIONS nodes COMMAND nodes_test --gtest_filter=${filter}
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 3600)
endfunction()

nlc_nodes_test(nodes_test nodes -Slow*)
nlc_nodes_test(slow_nodes_test "nodes;slow" Slow*)
