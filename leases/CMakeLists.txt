nlc_library(nlc_leases SOURCES heartbeats.cc PUBLIC nlc_kube_objects)
