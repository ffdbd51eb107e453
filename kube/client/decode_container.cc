#include "kube/client/decode_container.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "kube/client/wire_reader.h"
#include "kubewire/wire.pb.h"

namespace nlc::kube {
namespace {

using NamedPorts = absl::InlinedVector<std::pair<std::string_view, uint16_t>, 4>;

uint16_t PortOrZero(int64_t number) {
  return std::in_range<uint16_t>(number) ? static_cast<uint16_t>(number) : 0;
}

uint16_t ResolvePort(std::string_view bytes, const NamedPorts& ports) {
  int64_t number = 0;
  std::string_view name;
  Unpack(bytes, Field<wire::Probe::Port::kNumberFieldNumber>(number),
         Field<wire::Probe::Port::kNameFieldNumber>(name));
  if (name.empty()) return PortOrZero(number);
  const auto* const named = std::ranges::find(ports, name, &NamedPorts::value_type::first);
  return named != ports.end() ? named->second : 0;
}

void ReadHandler(std::string_view bytes, const NamedPorts& ports, ReadinessCheck& check) {
  using Wire = wire::Probe;
  using enum ReadinessCheck::Kind;
  const auto port = [&](std::string_view field) { check.port = ResolvePort(field, ports); };
  const auto header = [&](std::string_view pair) {
    check.headers.emplace_back(BytesOfField(pair, wire::Pair::kKeyFieldNumber),
                               BytesOfField(pair, wire::Pair::kValueFieldNumber));
  };
  const auto http = [&](std::string_view action) {
    std::string_view scheme;
    Unpack(action, Field<Wire::Http::kPathFieldNumber>(check.path),
           Field<Wire::Http::kPortFieldNumber>(port),
           Field<Wire::Http::kHostFieldNumber>(check.host),
           Field<Wire::Http::kSchemeFieldNumber>(scheme),
           Field<Wire::Http::kHeadersFieldNumber>(header));
    check.kind = scheme == "HTTPS" ? kHttps : kHttp;
  };
  const auto tcp = [&](std::string_view action) {
    Unpack(action, Field<Wire::Tcp::kPortFieldNumber>(port),
           Field<Wire::Tcp::kHostFieldNumber>(check.host));
    check.kind = kTcp;
  };
  const auto grpc = [&](std::string_view action) {
    int64_t number = 0;
    Unpack(action, Field<Wire::Grpc::kPortFieldNumber>(number),
           Field<Wire::Grpc::kServiceFieldNumber>(check.grpc_service));
    check.port = PortOrZero(number);
    check.kind = kGrpc;
  };
  Unpack(bytes, Field<Wire::Handler::kHttpFieldNumber>(http),
         Field<Wire::Handler::kTcpFieldNumber>(tcp), Field<Wire::Handler::kGrpcFieldNumber>(grpc));
}

ReadinessCheck ReadCheck(std::string_view bytes, const NamedPorts& ports) {
  using Wire = wire::Probe;
  ReadinessCheck check;
  int32_t period = 0;
  int32_t timeout = 0;
  Unpack(bytes, Field<Wire::kHandlerFieldNumber>([&](std::string_view handler) {
           ReadHandler(handler, ports, check);
         }),
         Field<Wire::kPeriodSecondsFieldNumber>(period),
         Field<Wire::kTimeoutSecondsFieldNumber>(timeout),
         Field<Wire::kSuccessThresholdFieldNumber>(check.success_threshold),
         Field<Wire::kFailureThresholdFieldNumber>(check.failure_threshold));
  if (period > 0) check.period = std::chrono::seconds(period);
  if (timeout > 0) check.timeout = std::chrono::seconds(timeout);
  return check;
}

}  // namespace

Container ReadContainer(std::string_view bytes) {
  using Wire = wire::Container;
  NamedPorts ports;
  const auto read_port = [&](std::string_view port) {
    std::string_view name;
    std::string_view protocol;
    int64_t number = 0;
    Unpack(port, Field<Wire::Port::kNameFieldNumber>(name),
           Field<Wire::Port::kNumberFieldNumber>(number),
           Field<Wire::Port::kProtocolFieldNumber>(protocol));
    if (protocol.empty() || protocol == "TCP") ports.emplace_back(name, PortOrZero(number));
  };
  std::string_view probe;
  std::string_view restart_policy;
  Unpack(bytes, Field<Wire::kPortsFieldNumber>(read_port),
         Field<Wire::kReadinessProbeFieldNumber>(probe),
         Field<Wire::kRestartPolicyFieldNumber>(restart_policy));
  Container container{.restarts = restart_policy == "Always"};
  if (!probe.empty()) container.check = ReadCheck(probe, ports);
  if (!ports.empty()) container.first_port = ports.front().second;
  return container;
}

}  // namespace nlc::kube
