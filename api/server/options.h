#ifndef NLC_API_SERVER_OPTIONS_H_
#define NLC_API_SERVER_OPTIONS_H_

#include <string>

namespace nlc::api {

// The flags of the gRPC server. Server::Start checks them against each other.
struct ServerOptions {
  // --grpc-bind-address: HOST:PORT or unix:PATH. Empty or "0" turns the server off.
  std::string bind_address = "127.0.0.1:9441";
  std::string tls_cert_file;      // --grpc-tls-cert-file
  std::string tls_key_file;       // --grpc-tls-key-file
  std::string client_ca_file;     // --grpc-client-ca-file
  bool insecure = false;          // --grpc-allow-insecure
  bool enable_heartbeat = false;  // --enable-heartbeat
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_OPTIONS_H_
