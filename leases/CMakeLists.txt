nlc_library(nlc_heartbeats SOURCES heartbeats.cc PUBLIC nlc_kube_objects)
