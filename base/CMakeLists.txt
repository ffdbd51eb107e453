nlc_library(nlc_base
  SOURCES
    backoff.cc
    event_loop.cc
    file.cc
    log.cc
    scheduler.cc
    strings.cc
    time.cc
    token_bucket.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::statusor fmt::fmt Threads::Threads
  PRIVATE absl::time)

nlc_library(nlc_yaml
  SOURCES
    yaml.cc
  PUBLIC nlc_base yaml-cpp)
