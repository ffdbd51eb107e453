nlc_library(nlc_kube_transport
  SOURCES
    curl_transfer.cc
    curl_transport.cc
  PUBLIC nlc_kube_config
  PRIVATE nlc_curl OpenSSL::Crypto)
