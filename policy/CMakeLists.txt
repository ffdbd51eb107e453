nlc_library(nlc_policy
  SOURCES
    fields.cc
    policy_file.cc
    reloader.cc
  PUBLIC nlc_kube_objects
  PRIVATE nlc_yaml)
