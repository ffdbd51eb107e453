cmake_minimum_required(VERSION 3.25)
project(node-lifecycle-controller VERSION 0.1.0 LANGUAGES C CXX)

option(NLC_BUILD_TESTS "Build the tests, the demo and the benchmarks" OFF)
option(NLC_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(NLC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(kube)
add_subdirectory(informer)
add_subdirectory(leases)
add_subdirectory(controller)
add_subdirectory(policy)
add_subdirectory(metrics)
add_subdirectory(api)
add_subdirectory(cmd/node-lifecycle-controller)
add_subdirectory(cmd/nlctl)

include(cmake/packaging.cmake)

if(NLC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
