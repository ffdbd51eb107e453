nlc_library(nlc_timeline
  SOURCES
    format.cc
    ledger.cc
    pod_stories.cc
    queries.cc
    recorder.cc
  PUBLIC nlc_api_proto nlc_model
  PRIVATE absl::strings)
