nlc_library(nlc_base
  SOURCES
    address.cc
    child.cc
    event_loop.cc
    file.cc
    listener.cc
    log.cc
    scheduler.cc
    shedding.cc
    strings.cc
    time.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::statusor fmt::fmt Threads::Threads
  PRIVATE absl::time)
target_include_directories(nlc_base SYSTEM PUBLIC "${UTFCPP_INCLUDE_DIR}")

nlc_library(nlc_curl SOURCES curl_pool.cc PUBLIC nlc_base CURL::libcurl)

nlc_library(nlc_pem SOURCES pem.cc PUBLIC nlc_base PRIVATE OpenSSL::Crypto)

nlc_library(nlc_yaml SOURCES yaml.cc yaml_field.cc PUBLIC nlc_base yaml-cpp)

# A library of its own, so that a new commit recompiles one small file.
set(version_source "${CMAKE_CURRENT_BINARY_DIR}/version.cc")
add_custom_target(nlc_write_version
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DOUTPUT=${version_source}" -P "${PROJECT_SOURCE_DIR}/cmake/write_version.cmake"
  BYPRODUCTS "${version_source}"
  VERBATIM)
nlc_library(nlc_version SOURCES "${version_source}")
add_dependencies(nlc_version nlc_write_version)
set_target_properties(nlc_version PROPERTIES UNITY_BUILD OFF)
