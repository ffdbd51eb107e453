nlc_library(nlc_api
  SOURCES
    acceptor.cc
    access.cc
    backlog.cc
    certificates.cc
    companion_wording.cc
    credentials.cc
    endpoint.cc
    feed.cc
    messages.cc
    queries.cc
    server.cc
    service.cc
    status_message.cc
    survey.cc
    watches.cc
    wording.cc
    workload_messages.cc
  PUBLIC nlc_model
  PRIVATE nlc_api_proto nlc_pem nlc_timeline absl::strings gRPC::grpc++_reflection OpenSSL::Crypto)
