nlc_library(nlc_policy
  SOURCES
    policy_file.cc
    reloader.cc
  PUBLIC nlc_kube_objects
  PRIVATE nlc_yaml)
