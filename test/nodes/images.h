// The images that every host has, since none can be pulled.

#ifndef NLC_TEST_NODES_IMAGES_H_
#define NLC_TEST_NODES_IMAGES_H_

#include <string>
#include <string_view>
#include <vector>

namespace nlc::nodes {

// Has /bin/busybox and /bin/sh, and by default sleeps, so it also holds each pod's namespaces.
inline constexpr std::string_view kBusyboxImage = "test.invalid/busybox:1";
// Its tag is the program's version, as the chart expects.
inline constexpr std::string_view kProductRepository = "test.invalid/node-lifecycle-controller";

struct ImageArchive {
  std::string repository;  // the tag is in the archive
  std::string path;
};

// The first call builds them.
const std::vector<ImageArchive>& ImageArchives();

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_IMAGES_H_
