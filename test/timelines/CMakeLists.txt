nlc_program(timeline_test
  SOURCES
    main.cc
    script.cc
    transcript.cc
  LIBRARIES nlc_options nlc_policy nlc_sim)
target_compile_options(timeline_test PRIVATE -O0)

add_dependencies(unit_tests timeline_test)
add_test(NAME timeline_test COMMAND timeline_test test/timelines
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(timeline_test PROPERTIES LABELS unit TIMEOUT 900)
add_dependencies(unit_tests timeline_test)
