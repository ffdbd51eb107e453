nlc_library(nlc_base
  SOURCES
    backoff.cc
    log.cc
    scheduler.cc
    strings.cc
    time.cc
    token_bucket.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::statusor fmt::fmt Threads::Threads
  PRIVATE absl::time)
