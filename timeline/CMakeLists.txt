nlc_library(nlc_timeline
  SOURCES
    fares.cc
    format.cc
    ledger.cc
    periods.cc
    pod_stories.cc
    queries.cc
    recorder.cc
  PUBLIC nlc_api_proto nlc_model
  PRIVATE absl::strings)
