// The files that scripts/release makes, used away from the checkout.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "test/deploy/fixture.h"

namespace nlc::deploy {
namespace {

using testing::HasSubstr;

class SlowPackageTest : public DeployTest {
 protected:
  SlowPackageTest() {
    const std::string build =
        std::filesystem::path(BuiltProgram(kName)).parent_path().parent_path();
    Succeed({.arguments = {"scripts/release", "--from", build, "--url", "https://example.com/v",
                           dir_.Path("release")}},
            15min);
    Shell(fmt::format("cmake --install '{}' --prefix installed", build));
    Shell("dpkg-deb --extract release/*.deb deb");
    // As krew does.
    Shell(
        "mkdir store bin && tar -xzf release/kubectl-*-amd64.tar.gz -C store && ln -s "
        "~/store/kubectl* "
        "bin");
  }

  std::string Path(std::string_view name) const { return dir_.Path(name); }

  // Runs in the scratch folder, with the plugin's archive on the PATH.
  std::string Shell(std::string_view script) const {
    const std::string whole = fmt::format("cd \"$HOME\"; PATH=$HOME/bin:$TOOLS:$PATH; {}", script);
    const std::string tools = std::filesystem::path(FindProgram("kubectl")).parent_path();
    const std::string output = Succeed(
        {.arguments = {FindProgram("bash"), "-euo", "pipefail", "-c", whole},
         .environment = {{"HOME", dir_.path()}, {"TOOLS", tools}, {"KUBECONFIG", kubeconfig_}}});
    return std::string(absl::StripTrailingAsciiWhitespace(output));
  }

  void ExpectOneVersion() const {
    const std::string version = Shell("dpkg-deb --field release/*.deb Version");
    ASSERT_THAT(version, testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+"));
    for (const std::string_view asking :
         {"env -i deb/usr/bin/node-lifecycle-controller --version",
          "env -i deb/usr/bin/kubectl-node_lifecycle --version",
          "env -i installed/bin/nlctl --version", "kubectl node-lifecycle --version",
          "helm show chart release/*.tgz | yq .appVersion",
          "skopeo inspect oci-archive:$(ls release/*.oci.tar | head -n 1) | jq .Labels",
          "yq .spec.version release/node-lifecycle.yaml",
          "jq .metadata.component.version release/*.cdx.json",
          "cat deb/usr/share/doc/node-lifecycle-controller/CHANGELOG.md"}) {
      EXPECT_THAT(Shell(asking), HasSubstr(version)) << asking;
    }
  }

  void ExpectWholeFiles() const {
    EXPECT_EQ(Shell("cd release && sha256sum --check SHA256SUMS | grep -c OK"), "12");
    EXPECT_EQ(Shell(R"(yq -r '.spec.platforms[] | .sha256 + "  " + .uri' release/node-*.yaml)"),
              Shell("grep kubectl- release/SHA256SUMS | sed 's|  |&https://example.com/v/|'"));
    EXPECT_THAT(Shell("dpkg-deb --field release/*.deb Depends"), HasSubstr("libcurl"));
    EXPECT_THAT(Shell("cat deb/usr/share/doc/*/lib{absl,grpc,protobuf}-dev.copyright"),
                HasSubstr("Apache"));
    EXPECT_THAT(Shell("jq -r .components[].purl release/*.cdx.json"),
                testing::AllOf(HasSubstr("/libssl3"), HasSubstr("/libgrpc-dev@"),
                               HasSubstr("/nlohmann-json3-dev@")));
    EXPECT_EQ(Shell("store/lib/ld-linux* --library-path store/lib --list store/lib/kubectl* | "
                    "sed '/store\\/lib\\/\\|linux-vdso/d'"),
              "")
        << "the plugin needs these of the machine's libraries";
    Shell(
        "cd deb/usr/share && bash -n bash-completion/completions/nlctl && "
        "test -s zsh/vendor-completions/_nlctl -a -s fish/vendor_completions.d/nlctl.fish "
        "-a -s node-lifecycle-controller/helm/Chart.yaml -a -x "
        "../bin/kubectl_complete-node_lifecycle");
    EXPECT_THAT(Shell("kubectl __complete node-lifecycle fore"), HasSubstr("forecast"));
  }

  // The arm64 programs must start with nothing but the libraries that were packed with them.
  void ExpectBothArchitectures() const {
    EXPECT_EQ(Shell(R"(for image in release/*.oci.tar; do
                         skopeo inspect --raw "oci-archive:$image" | jq .manifests[].platform.architecture
                       done | xargs)"),
              "amd64 arm64 amd64 arm64");
    const std::string said = Shell(R"script(
      for image in release/*.oci.tar; do
        rm -rf arm && mkdir -p arm/root
        skopeo --override-arch arm64 copy -q "oci-archive:$image" dir:arm/blobs
        tar -C arm/root -xf "arm/blobs/$(jq -r '.layers[0].digest[7:]' arm/blobs/manifest.json)"
        qemu-aarch64 -L arm/root arm/root/usr/bin/node-lifecycle-controller --help
      done
      tar -C arm -xzf release/kubectl-*-arm64.tar.gz
      qemu-aarch64 arm/lib/ld-linux* --library-path arm/lib arm/lib/kubectl* --help)script");
    EXPECT_THAT(said, testing::AllOf(HasSubstr("--fence-agents-dir"), HasSubstr("forecast")));
  }

  void ExpectAnInstallWithoutHelm() const {
    const std::string_view deployment =
        "kubectl -n kube-system get deployment node-lifecycle-controller -o "
        "'jsonpath={..image} {..args}'";
    Shell("kubectl apply -k release");
    EXPECT_THAT(
        Shell(deployment),
        testing::AllOf(testing::StartsWith("registry.example.com/node-lifecycle-controller:"),
                       HasSubstr("--dry-run=true")));
    Shell(
        "sed -i 's/- dry-run/- companion/' release/kustomization.yaml && kubectl apply -k release");
    EXPECT_THAT(Shell(deployment),
                testing::AllOf(HasSubstr("--companion"), HasSubstr("--dry-run=false")));
    Shell("kubectl delete -k release");
  }

 private:
  TempDir dir_;
  std::string kubeconfig_ = cluster.WriteKubeconfig(admin.endpoint());
};

TEST_F(SlowPackageTest, AReleaseIsWholeAndDoesTheJobAwayFromTheCheckout) {
  ExpectOneVersion();
  ExpectWholeFiles();
  ExpectBothArchitectures();
  ExpectAnInstallWithoutHelm();

  fleet.AddMany("node", 4);
  const Release release(cluster, "kube-system");
  Shell(fmt::format("helm install {} release/*.tgz -n kube-system --set mode=alone", kName));
  const std::string account =
      cluster.WriteKubeconfig(cluster.EndpointForServiceAccount("kube-system", std::string(kName)));
  Controller& controller =
      LaunchController({.flags = {"--kubeconfig=" + account, "--node-eviction-rate=10",
                                  "--node-monitor-grace-period=" + FormatDuration(e2e::kGrace)},
                        .program = Path("deb/usr/bin/node-lifecycle-controller")});
  controller.AwaitLeading();
  Shell("kubectl node-lifecycle check");
  FailAndRecover("node-0");
  WaitFor("the stored timeline to show the failure", [&] {
    return Shell("kubectl node-lifecycle timeline").find("node-0") != std::string::npos;
  });
  ExpectNothingForbidden(release);
  release.Uninstall();
}

}  // namespace
}  // namespace nlc::deploy
