#include "cmd/nlctl/client.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>

#include <string>
#include <string_view>

#include "base/address.h"
#include "base/pem.h"
#include "base/status.h"

namespace nlc::nlctl {
namespace {

absl::StatusOr<std::string> ReadCertificates(std::string_view flag, const std::string& path) {
  NLC_ASSIGN_OR_RETURN(std::string text, ReadPemFile(flag, path));
  if (path.empty() || ParsePemChain(text).first != nullptr) return text;
  return InvalidArgument("{}: {} holds no PEM CERTIFICATE in UTF-8", flag, Quoted(path));
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(const Connection& to) {
  if (to.ca_file.empty() && to.cert_file.empty() && to.tls_server_name.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  const std::string& key_file = to.key_file.empty() ? to.cert_file : to.key_file;
  grpc::SslCredentialsOptions tls;
  NLC_ASSIGN_OR_RETURN(tls.pem_root_certs, ReadCertificates("--ca-file", to.ca_file));
  NLC_ASSIGN_OR_RETURN(tls.pem_cert_chain, ReadCertificates("--cert-file", to.cert_file));
  NLC_ASSIGN_OR_RETURN(tls.pem_private_key, ReadPemFile("--key-file", key_file));
  if (const auto own = ParsePemChain(tls.pem_cert_chain).first;
      own != nullptr && MatchPemKey(*own, tls.pem_private_key) != KeyMatch::kMatches) {
    return InvalidArgument("--key-file: {} holds no PEM PRIVATE KEY in UTF-8 for that certificate",
                           Quoted(key_file));
  }
  return grpc::SslCredentials(tls);
}

grpc::ChannelArguments Arguments(const Connection& to) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(16 << 20);
  // A watch must notice a server that has vanished, as may be behind a port-forward.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Each client has a connection of its own, with the certificates that it read.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const absl::StatusOr<HostAndPort> server = SplitAddress(to.server);
  if (server.ok() && IsLoopback(server->host)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!to.tls_server_name.empty()) arguments.SetSslTargetNameOverride(to.tls_server_name);
  return arguments;
}

}  // namespace

absl::StatusOr<Client> Client::Create(const Connection& connection) {
  NLC_ASSIGN_OR_RETURN(const auto credentials, Credentials(connection));
  return Client(grpc::CreateCustomChannel(connection.server, credentials, Arguments(connection)),
                connection.timeout);
}

Client Client::Over(UniqueFd socket, Duration timeout) {
  fcntl(socket.get(), F_SETFL, O_NONBLOCK);
  return {grpc::CreateCustomInsecureChannelFromFd("replica", socket.Release(), Arguments({})),
          timeout};
}

}  // namespace nlc::nlctl
