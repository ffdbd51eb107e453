nlc_library(nlc_informer SOURCES reflector.cc PUBLIC nlc_kube_client)
