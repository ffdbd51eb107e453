nlc_library(nlc_api
  SOURCES
    answers/access.cc
    answers/messages.cc
    answers/notices.cc
    answers/queries.cc
    answers/status_message.cc
    answers/survey.cc
    answers/wording.cc
    answers/workload_messages.cc
    server/acceptor.cc
    server/backlog.cc
    server/credentials.cc
    server/endpoint.cc
    server/feed.cc
    server/server.cc
    server/service.cc
    server/watches.cc
  PUBLIC nlc_api_proto nlc_model
  PRIVATE nlc_pem nlc_timeline absl::strings gRPC::grpc++_reflection OpenSSL::Crypto)
