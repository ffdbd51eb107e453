nlc_library(nlc_api
  SOURCES
    certificates.cc
    credentials.cc
    endpoint.cc
    server.cc
  PUBLIC nlc_snapshots
  PRIVATE gRPC::grpc++ gRPC::grpc++_reflection OpenSSL::Crypto)
