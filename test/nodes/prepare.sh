# shellcheck shell=bash
# Sourced, after scripts/common.sh, by the scripts that run real nodes: installs what those need.

# The programs check these too, but only after minutes of installing and building.
[[ $(id -u) == 0 ]] || die "real nodes need root, to create namespaces and cgroups"
grep -q :memory: /proc/self/cgroup ||
  die "real nodes need cgroup v1; see test/nodes/README.md"

PATH=$PATH:/usr/sbin:/sbin
scripts/setup nodes
KUBEBUILDER_ASSETS=$(scripts/control-plane etcd kube-apiserver kube-controller-manager \
  kube-scheduler kubelet kube-proxy kubectl helm)
export KUBEBUILDER_ASSETS
