nlc_library(nlc_election
  SOURCES
    election.cc
    election_record.cc
  PUBLIC nlc_informer
  PRIVATE nlohmann_json::nlohmann_json)
