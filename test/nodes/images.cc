#include "test/nodes/images.h"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "test/deploy/release.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::nodes {
namespace {

void FillBusyboxRoot(const std::string& root) {
  const std::string busybox = harness::FindProgram("busybox");
  const auto add = [&](const std::string& source, const std::string& path) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::filesystem::copy_file(source, root + path, std::filesystem::copy_options::skip_existing);
  };
  add(busybox, "/bin/busybox");
  std::filesystem::create_symlink("busybox", root + "/bin/sh");
  // It lists nothing for a static one.
  std::istringstream libraries(
      harness::RunCommand({.arguments = {harness::FindProgram("ldd"), busybox}}).output);
  for (std::string word; libraries >> word;) {
    if (word.starts_with('/')) add(word, word);
  }
}

void BuildBusyboxImage(const std::string& archive) {
  const harness::TempDir work;
  FillBusyboxRoot(work.Path("root"));
  const std::string umoci = harness::FindProgram("umoci");
  const std::string tar = harness::FindProgram("tar");
  const std::string layout = work.Path("layout");
  const std::string image = fmt::format("--image={}:1", layout);
  const std::vector<std::vector<std::string>> steps = {
      {tar, "-C", work.Path("root"), "-cf", work.Path("layer.tar"), "."},
      {umoci, "init", "--layout=" + layout},
      {umoci, "new", image},
      {umoci, "raw", "add-layer", image, work.Path("layer.tar")},
      {umoci, "config", image, "--config.env=PATH=/bin", "--config.cmd=busybox",
       "--config.cmd=sleep", "--config.cmd=365d"},
      {tar, "-C", layout, "-cf", archive, "oci-layout", "index.json", "blobs"}};
  for (const std::vector<std::string>& step : steps) deploy::Succeed({.arguments = step});
}

}  // namespace

const std::vector<ImageArchive>& ImageArchives() {
  static const harness::TempDir kFolder;
  static const std::vector<ImageArchive> kArchives = [] {
    const std::string busybox = kFolder.Path("busybox.tar");
    const std::string product = kFolder.Path("product.tar");
    BuildBusyboxImage(busybox);
    deploy::BuildImage(product);
    return std::vector<ImageArchive>{
        {std::string(kBusyboxImage.substr(0, kBusyboxImage.find(':'))), busybox},
        {std::string(kProductRepository), product}};
  }();
  return kArchives;
}

}  // namespace nlc::nodes
