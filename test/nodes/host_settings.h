// The configuration files of a host's daemons.

#ifndef NLC_TEST_NODES_HOST_SETTINGS_H_
#define NLC_TEST_NODES_HOST_SETTINGS_H_

#include <string>

#include "base/time.h"

namespace nlc::nodes {

// `cni_folder` holds the file of PodNetworkSettings.
std::string ContainerdSettings(const std::string& cni_folder);
std::string PodNetworkSettings(int number);
std::string KubeletSettings(Duration heartbeat);
std::string KubeProxySettings(const std::string& kubeconfig);

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_HOST_SETTINGS_H_
