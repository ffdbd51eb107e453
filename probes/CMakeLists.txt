nlc_library(nlc_probes
  SOURCES
    addresses.cc
    checker.cc
    pod_probe.cc
    probe.cc
    prober.cc
  PUBLIC nlc_model)

# The real side of the seam, which the simulation does without.
nlc_library(nlc_probe_sockets
  SOURCES
    http_check.cc
    sockets.cc
  PUBLIC nlc_probes
  PRIVATE nlc_curl absl::strings)
target_include_directories(nlc_probe_sockets SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
