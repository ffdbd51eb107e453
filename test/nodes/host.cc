#include "test/nodes/host.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "test/deploy/release.h"
#include "test/harness/error.h"
#include "test/harness/wait.h"
#include "test/nodes/cgroup.h"
#include "test/nodes/host_settings.h"
#include "test/nodes/images.h"
#include "test/nodes/sandbox.h"
#include "test/nodes/system.h"

namespace nlc::nodes {
namespace {

// These priorities put it outside kube-proxy's translation, so it sees what is on the wire.
constexpr std::string_view kFaultTable = R"(
table inet faults {
  counter dropped {}
  counter awaited {}
  chain drops {}
  chain rejects { type filter hook forward priority 0; }
  chain awaits { type filter hook prerouting priority -301; }
  chain arriving { type filter hook prerouting priority -300; jump drops; }
  chain leaving { type filter hook postrouting priority 300; jump drops; }
}
)";

pid_t AwaitInit(harness::Process& launcher) {
  harness::WaitFor("a host to boot", [&] {
    launcher.RequireRunning();
    return !launcher.Output().empty();
  });
  return AwaitChild(launcher.pid());
}

}  // namespace

// What a power cut takes away, last member first: so the cable goes before any process does.
struct Host::Boot {
  Boot(const Network& network, const HostSpec& spec, const std::string& disk)
      : cgroup(spec.name),
        launcher({.arguments = {harness::BuiltProgram("test_host"), "boot", spec.name, disk}}),
        init(AwaitInit(launcher)),
        cable(network.Plug(spec.number, init)) {}

  Cgroup cgroup;
  harness::Process launcher;
  pid_t init;
  // Each of these is the parent of the daemon, and exits when that does.
  std::optional<harness::Process> containerd;
  std::optional<harness::Process> kubelet;
  std::optional<harness::Process> proxy;
  std::optional<Freeze> hang;  // a frozen process cannot be killed
  Link cable;
};

Host::Host(const Network& network, HostSpec spec) : network_(network), spec_(std::move(spec)) {
  RequireSandbox();
  std::filesystem::create_directory(disk_.Path("cni"));
  disk_.Write("cni/pods.conflist", PodNetworkSettings(spec_.number));
  disk_.Write("containerd.toml", ContainerdSettings(disk_.Path("cni")));
  disk_.Write("kubelet.yaml", KubeletSettings(spec_.heartbeat));
  disk_.Write("kube-proxy.yaml", KubeProxySettings(spec_.proxy_kubeconfig));
  disk_.Write("machine-id", fmt::format("{:032x}\n", spec_.number + 1));
}

Host::~Host() = default;

Host::Boot& Host::boot() const {
  if (!powered()) harness::Fail("{} has no power", name());
  return *boot_;
}

void Host::PowerOn() {
  if (powered()) harness::Fail("{} has power already", name());
  boot_ = std::make_unique<Boot>(network_, spec_, disk_.path());
  Run({"ip", "-batch", "-"}, network_.HostCommands(spec_.number));
  Run({"nft", "--file", "-"}, std::string(kFaultTable));
  StartContainerd();
  StartKubelet();
  boot().proxy.emplace(OnHost({"kube-proxy", "--config=" + disk_.Path("kube-proxy.yaml")}));
}

void Host::PowerOff() { boot_.reset(); }

void Host::StartContainerd() {
  boot().containerd.emplace(OnHost({"containerd", "--config=" + disk_.Path("containerd.toml")}));
  harness::WaitFor("containerd", [&] {
    RequireDaemons();
    return boot().containerd->Errors().find("successfully booted") != std::string::npos;
  });
  if (std::exchange(has_images_, true)) return;
  for (const ImageArchive& image : ImageArchives()) ImportImage(image);
}

void Host::ImportImage(const ImageArchive& image) const {
  Run({"ctr", "--namespace=k8s.io", "images", "import", "--base-name=" + image.repository,
       image.path});
}

void Host::StartKubelet() {
  boot().kubelet.emplace(
      OnHost({"kubelet", "--config=" + disk_.Path("kubelet.yaml"),
              "--kubeconfig=" + spec_.kubelet_kubeconfig, "--node-ip=" + address(),
              "--node-labels=" + absl::StrJoin(spec_.labels, ",", absl::PairFormatter("="))}));
}

void Host::SignalKubelet(int signal) {
  if (!boot().kubelet) harness::Fail("the kubelet of {} is down", name());
  Check(kill(AwaitChild(boot().kubelet->pid()), signal), "signal the kubelet");
}

void Host::CrashKubelet() {
  SignalKubelet(SIGKILL);
  boot().kubelet->Wait();
  boot().kubelet.reset();
}

void Host::FreezeKubelet() { SignalKubelet(SIGSTOP); }

void Host::ThawKubelet() { SignalKubelet(SIGCONT); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the host
void Host::Drop(std::string_view match) {
  Run({"nft", fmt::format("add rule inet faults drops {} counter name dropped drop", match)});
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the host
void Host::Reject(std::string_view match, std::string_view answer) {
  Run({"nft", fmt::format("add rule inet faults rejects {} counter name dropped reject with {}",
                          match, answer)});
}

std::int64_t Host::DroppedPackets() const { return Counted("dropped"); }

void Host::AwaitPacket(std::string_view match) const {
  const std::int64_t before = Counted("awaited");
  Run({"nft", fmt::format("add rule inet faults awaits {} counter name awaited", match)});
  harness::WaitFor(fmt::format("a packet with {} on {}", match, name()), [&] {
    harness::SleepFor(250ms);  // each look starts a process
    return Counted("awaited") > before;
  });
  Run({"nft", "flush chain inet faults awaits"});
}

std::int64_t Host::Counted(std::string_view counter) const {
  const auto listing = harness::Json::parse(
      Run({"nft", "--json", fmt::format("list counter inet faults {}", counter)}));
  return listing.at("nftables").back().at("counter").at("packets");
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the host
void Host::Mend() {
  Run({"nft", "flush chain inet faults drops; flush chain inet faults rejects"});
}

void Host::BreakPodNetwork() {
  Drop("iifname eth0 ip daddr " + pod_range());
  Drop("oifname eth0 ip saddr " + pod_range());
}

void Host::Unplug() {
  Drop("iifname eth0");
  Drop("oifname eth0");
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the host
void Host::Hang() { boot().hang.emplace(name()); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the host
void Host::Wake() { boot().hang.reset(); }

Instant Host::Pause(Duration length) {
  const Instant end = MonotonicNow() + length;
  Unplug();
  Hang();
  harness::SleepFor(end - MonotonicNow());
  Wake();
  Mend();
  return MonotonicNow();
}

harness::Command Host::OnHost(std::vector<std::string> command, const std::string& input) const {
  if (boot().hang) harness::Fail("{} hangs", name());
  command.at(0) = harness::FindProgram(command.at(0));
  command.insert(command.begin(),
                 {harness::BuiltProgram("test_host"), "run", std::to_string(boot().init)});
  // The caller's values would lead runc and containerd to the machine's session and its systemd.
  return {.arguments = std::move(command),
          .environment = {{"XDG_RUNTIME_DIR", "/run"}, {"NOTIFY_SOCKET", ""}},
          .input = input};
}

std::string Host::Run(const std::vector<std::string>& command, const std::string& input) const {
  return deploy::Succeed(OnHost(command, input));
}

harness::Response Host::Get(const std::string& url, Duration timeout) const {
  const UniqueFd init = OpenProcess(boot().init);
  const auto request = [&] {
    Check(setns(init.get(), CLONE_NEWNET), "enter the host's network");
    return harness::Client({.url = url}).Send({.timeout = timeout});
  };
  // A network namespace is a thread's, so this one stays in its own.
  return std::async(std::launch::async, request).get();
}

UniqueFd Host::OpenSocket() const {
  const UniqueFd init = OpenProcess(boot().init);
  const auto open = [&] {
    Check(setns(init.get(), CLONE_NEWNET), "enter the host's network");
    return UniqueFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  };
  return std::async(std::launch::async, open).get();
}

void Host::RestartAbortedKubelet() {
  constexpr int kGoAborted = 2;
  if (!powered()) return;
  std::optional<harness::Process>& kubelet = boot().kubelet;
  if (!kubelet || kubelet->Running() || kubelet->Wait() != kGoAborted) return;
  // The cause comes before the stacks, which are all that the end of the log has.
  const std::string log = kubelet->Errors();
  const std::size_t stacks = std::min(log.find("\ngoroutine "), log.size());
  fmt::print(stderr, "The kubelet of {} has aborted:\n{}{}\n", name(),
             harness::LastLines(log.substr(0, stacks), 10), log.substr(stacks, 2000));
  if (!std::exchange(kubelet_has_aborted_, true)) StartKubelet();
}

void Host::RequireDaemons() {
  if (!powered()) return;
  for (auto* daemon : {&boot_->containerd, &boot_->kubelet, &boot_->proxy}) {
    if (*daemon) (*daemon)->RequireRunning();
  }
}

std::string Host::KubeletLog() const {
  if (!boot().kubelet) harness::Fail("the kubelet of {} is down", name());
  return boot().kubelet->Errors();
}

std::string Host::Logs() const {
  if (!powered()) return "";
  std::string logs;
  for (const auto& [program, daemon] :
       {std::pair("containerd", &boot_->containerd), std::pair("kubelet", &boot_->kubelet),
        std::pair("kube-proxy", &boot_->proxy)}) {
    if (!*daemon) continue;
    logs +=
        fmt::format("--- {} on {}\n{}", program, name(), harness::LastLines((*daemon)->Log(), 8));
  }
  return logs;
}

}  // namespace nlc::nodes
