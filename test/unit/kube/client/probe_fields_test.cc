// Decoding what probes need: addresses, owners and readiness checks.

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "kube/client/decode.h"
#include "test/unit/kube/client/encode.h"

namespace nlc::kube {
namespace {

using encode::Field;
using encode::Meta;
using encode::Number;

std::string PodBytes(const std::string& spec, const std::string& status = "",
                     const std::string& meta = "") {
  return Meta("p", "u", "1", Field(3, "ns") + meta) + Field(2, spec) + Field(3, status);
}

std::string ContainerPort(std::string_view name, int number, std::string_view protocol = "TCP") {
  return Field(6, Field(1, name) + Number(3, number) + Field(4, protocol));
}

std::string ReadinessProbe(const std::string& handler, const std::string& timings = "") {
  return Field(11, Field(1, handler) + timings);
}

std::string TcpHandler(int port) { return Field(3, Field(1, Number(2, port))); }

TEST(Decode, PrefersANodesFirstInternalAddress) {
  const auto node_with = [](const std::vector<std::string>& types) {
    std::string status = Field(6, Field(1, Number(1, 10251)));
    for (size_t i = 0; i < types.size(); ++i)
      status += Field(5, Field(1, types[i]) + Field(2, std::to_string(i)));
    return Decode<Node>(Meta("n", "u", "1") + Field(3, status)).value();
  };
  EXPECT_EQ(node_with({"ExternalIP", "InternalIP", "InternalIP", "ExternalIP"}).address, "1");
  EXPECT_EQ(node_with({"Hostname", "ExternalIP", "ExternalIP"}).address, "1");
  EXPECT_EQ(node_with({"Hostname", "InternalDNS"}).address, "");
  EXPECT_EQ(node_with({}).kubelet_port, 10251);
}

TEST(Decode, AFinishedPodHasNoAddress) {
  const auto address_in = [](std::string_view phase) {
    return std::string(Decode<Pod>(PodBytes("", Field(1, phase) + Field(6, "a")))->address());
  };
  EXPECT_EQ(address_in("Running"), "a");
  EXPECT_EQ(address_in("Succeeded") + address_in("Failed"), "");
}

TEST(Decode, AWorkloadIsTheControllingOwnerOrItsDeployment) {
  const auto workload = [](std::string_view kind, std::string_view name, int controls = 1) {
    const std::string meta = Field(11, Field(1, "pod-template-hash") + Field(2, "6d5f")) +
                             Field(13, Field(1, kind) + Field(3, name) + Number(6, controls));
    return std::string(*Decode<Pod>(PodBytes("", "", meta))->workload);
  };
  EXPECT_EQ(workload("ReplicaSet", "my-web-6d5f"), "ns/Deployment/my-web");
  EXPECT_EQ(workload("ReplicaSet", "my-web"), "ns/ReplicaSet/my-web");
  EXPECT_EQ(workload("StatefulSet", "db-6d5f"), "ns/StatefulSet/db-6d5f");
  EXPECT_EQ(workload("StatefulSet", "db", /*controls=*/0), "");
  EXPECT_EQ(workload("Node", "n"), "");
}

TEST(Decode, APodIsCheckableIfEachContainerHasAProbeThatUsesTheNetwork) {
  const std::string plain = Field(2, ContainerPort("dns", 53, "UDP") + ContainerPort("", 80));
  const std::string probed = Field(2, ReadinessProbe(TcpHandler(81)));
  const std::string exec_sidecar =
      Field(20, ReadinessProbe(Field(1, Field(1, "true"))) + Field(24, "Always"));
  const auto read = [](const std::string& spec) {
    const Pod pod = Decode<Pod>(PodBytes(spec)).value();
    return std::pair<bool, int>(static_cast<bool>(pod.checkable), pod.port);
  };
  EXPECT_EQ(read(plain), std::pair(false, 80));
  EXPECT_EQ(read(plain + probed), std::pair(false, 81));
  EXPECT_EQ(read(probed + Field(20, Field(1, "init"))), std::pair(true, 81));
  EXPECT_EQ(read(probed + Field(20, Field(24, "Always"))), std::pair(false, 81));
  EXPECT_EQ(read(probed + exec_sidecar), std::pair(false, 81));
  EXPECT_EQ(read(Field(2, ReadinessProbe(TcpHandler(65536 + 80)))), std::pair(false, 0));
  EXPECT_TRUE(Decode<Pod>(PodBytes(Number(11, 1)))->host_network);
}

TEST(Decode, APodIsInterchangeableByItsOwnerUnlessItSaysOtherwise) {
  const auto interchangeable = [](std::string_view kind, std::string_view withdraw = "") -> bool {
    const std::string meta =
        Field(12, Field(1, "node-lifecycle-controller/withdraw") + Field(2, withdraw)) +
        Field(13, Field(1, kind) + Field(3, "a") + Number(6, 1));
    return Decode<Pod>(PodBytes("", "", meta))->interchangeable;
  };
  for (const char* kind : {"ReplicaSet", "ReplicationController", "DaemonSet"}) {
    EXPECT_TRUE(interchangeable(kind)) << kind;
    EXPECT_FALSE(interchangeable(kind, "false")) << kind;
  }
  for (const char* kind : {"StatefulSet", "Job", "Cluster", "Node", ""}) {
    EXPECT_FALSE(interchangeable(kind)) << kind;
    EXPECT_FALSE(interchangeable(kind, "maybe")) << kind;
    EXPECT_TRUE(interchangeable(kind, "true")) << kind;
  }
}

TEST(Decode, AClaimOrADiskIsAPersistentVolume) {
  const auto persists = [](unsigned source) -> bool {
    const std::string volume = Field(1, Field(1, "data") + Field(2, Field(source, "")));
    return Decode<Pod>(PodBytes(volume))->has_persistent_volume;
  };
  EXPECT_TRUE(persists(10)) << "persistentVolumeClaim";
  EXPECT_TRUE(persists(29)) << "ephemeral";
  EXPECT_TRUE(persists(8)) << "iscsi";
  EXPECT_FALSE(persists(2)) << "emptyDir";
}

TEST(Decode, ReadsEveryFieldOfAnHttpCheck) {
  const std::string http = Field(1, "/ready") + Field(2, Number(1, 1) + Field(3, "web")) +
                           Field(3, "host") + Field(4, "HTTPS") +
                           Field(5, Field(1, "X-A") + Field(2, "b"));
  const std::string timings = Number(3, 2) + Number(4, 7) + Number(5, 4) + Number(6, 5);
  const std::string pod = PodBytes(Field(2, ContainerPort("other", 1) + ContainerPort("web", 8443) +
                                                ReadinessProbe(Field(2, http), timings)));
  const ReadinessCheck check = DecodeReadinessChecks(pod, "u").value().at(0);
  EXPECT_EQ(check.kind, ReadinessCheck::Kind::kHttps);
  EXPECT_EQ(check.port, 8443);
  EXPECT_EQ(check.host + check.path, "host/ready");
  EXPECT_EQ(check.headers, (decltype(check.headers){{"X-A", "b"}}));
  EXPECT_EQ(check.timeout, 2s);
  EXPECT_EQ(check.period, 7s);
  EXPECT_EQ(check.success_threshold, 4);
  EXPECT_EQ(check.failure_threshold, 5);
  EXPECT_TRUE(absl::IsNotFound(DecodeReadinessChecks(pod, "namesake").status()));
}

TEST(Decode, ReadsASidecarsGrpcCheckAndIgnoresAbsurdTimes) {
  const std::string probe =
      ReadinessProbe(Field(4, Number(1, 9000) + Field(2, "shop")), Number(3, 0) + Number(4, -1));
  const ReadinessCheck check = DecodeReadinessChecks(PodBytes(Field(20, probe)), "u").value().at(0);
  EXPECT_EQ(check.kind, ReadinessCheck::Kind::kGrpc);
  EXPECT_EQ(check.port, 9000);
  EXPECT_EQ(check.grpc_service, "shop");
  EXPECT_EQ(check.timeout, 1s);
  EXPECT_EQ(check.period, 10s);
}

}  // namespace
}  // namespace nlc::kube
