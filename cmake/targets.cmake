# The shapes of target that the folders declare.

function(nlc_configure target)
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE ${NLC_WARNINGS})
endfunction()

# nlc_library(name SOURCES ... PUBLIC ... PRIVATE ...)
function(nlc_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  nlc_configure(${name})
endfunction()

# nlc_program(name SOURCES ... LIBRARIES ...)
function(nlc_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
  nlc_configure(${name})
endfunction()

add_custom_target(unit_tests)

# nlc_unit_test(name FOLDERS ... EXCEPT ... SOURCES ... LIBRARIES ...) makes one test program of
# SOURCES and of the *_test.cc files under FOLDERS, without the files in EXCEPT.
function(nlc_unit_test name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;EXCEPT;SOURCES;LIBRARIES" ${ARGN})
  set(tests "")
  foreach(folder IN LISTS ARG_FOLDERS)
    file(GLOB_RECURSE found RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
         "${folder}/*_test.cc")
    list(APPEND tests ${found})
  endforeach()
  list(REMOVE_ITEM tests ${ARG_EXCEPT})
  nlc_program(${name} SOURCES ${tests} ${ARG_SOURCES}
              LIBRARIES ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Tests take far longer to optimise than to run.
  target_compile_options(${name} PRIVATE -O0)

  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  add_dependencies(unit_tests ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()
