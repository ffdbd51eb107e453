nlc_library(nlc_kube_objects
  SOURCES
    objects.cc
  PUBLIC nlc_base)
