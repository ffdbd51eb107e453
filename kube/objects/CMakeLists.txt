nlc_library(nlc_kube_objects
  SOURCES
    objects.cc
    selector.cc
    validation.cc
  PUBLIC nlc_base)
