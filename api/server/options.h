#ifndef NLC_API_SERVER_OPTIONS_H_
#define NLC_API_SERVER_OPTIONS_H_

#include <cstddef>
#include <string>

#include "base/time.h"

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

// What clients may ask of the server. docs/reference/grpc.md lists every limit.
struct Limits {
  size_t streams = 2048;
  size_t streams_per_node = 8;  // for one node's certificate
  Duration lag = 30s;           // how long a change may wait for a subscriber to take it
  // The nodes in all the past views of the cluster that slow subscribers keep alive.
  size_t retained_nodes = 50'000;
  size_t backlog_bytes = size_t{16} << 20U;  // of answers that clients have yet to take
  int connections = 8192;
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_OPTIONS_H_
