nlc_library(nlc_fencing SOURCES agents.cc PUBLIC nlc_model PRIVATE absl::strings)
