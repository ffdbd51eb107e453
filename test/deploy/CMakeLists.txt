nlc_library(nlc_release SOURCES prometheus.cc release.cc PUBLIC nlc_harness PRIVATE absl::strings)
target_compile_options(nlc_release PRIVATE -O0)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
nlc_program(deploy_test
  SOURCES pod.cc ${tests}
  LIBRARIES nlc_e2e_fixture nlc_release absl::strings GTest::gtest_main)
target_compile_options(deploy_test PRIVATE -O0)
add_dependencies(deploy_test packaged)

function(nlc_deploy_test name labels)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 1200)
endfunction()

nlc_deploy_test(alerts_test deploy promtool test rules test/deploy/alerts_test.yaml)
nlc_deploy_test(chart_test deploy test/deploy/chart_test.sh "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
nlc_deploy_test(deploy_test deploy deploy_test --gtest_filter=-Slow*)
nlc_deploy_test(slow_deploy_test "deploy;slow" deploy_test --gtest_filter=Slow*)
