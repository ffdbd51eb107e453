# Two files of the harness rather than all of it, which sanitizer builds would have to compile.
nlc_unit_test(kubeconfig_test
  SOURCES ../../harness/certificates.cc ../../harness/files.cc
  LIBRARIES nlc_kube_transport OpenSSL::Crypto)
