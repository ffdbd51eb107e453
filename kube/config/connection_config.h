// Where the API server is and how to prove who we are, whichever source that came from.

#ifndef NLC_KUBE_CONFIG_CONNECTION_CONFIG_H_
#define NLC_KUBE_CONFIG_CONNECTION_CONFIG_H_

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace nlc::kube {

// Both are PEM, or both are empty.
struct ClientCertificate {
  std::string chain;
  std::string key;
  friend bool operator==(const ClientCertificate&, const ClientCertificate&) = default;
};

// What one request presents. Secret.
struct Credential {
  std::string authorization;  // the header's value, or empty
  ClientCertificate certificate;
  friend bool operator==(const Credential&, const Credential&) = default;
};

struct ExecConfig {
  std::string api_version;
  std::string command;  // looked up in PATH unless it has a slash
  std::vector<std::string> args;
  std::vector<std::string> env;  // NAME=value, on top of our own environment
  std::string install_hint;
  Duration time_limit = 60s;
};

struct CredentialConfig {
  Credential initial;

  // Where newer ones come from. The paths may be empty.
  std::string token_file;
  std::string certificate_file;
  std::string key_file;
  std::optional<ExecConfig> exec;  // never together with anything above
};

struct ConnectionConfig {
  std::string server;           // scheme, host, port and path prefix, with no final slash
  std::string pod_namespace;    // empty unless we run in a pod
  std::string tls_server_name;  // expected of the server's certificate, if not the server's host
  std::string ca_bundle;        // PEM; if empty, the system's roots apply
  bool skip_tls_verify = false;
  std::string proxy_url;  // empty for a direct connection; may hold a password

  CredentialConfig credentials;
  std::vector<std::string> impersonation;  // whole header lines
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_CONNECTION_CONFIG_H_
