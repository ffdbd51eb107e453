#!/usr/bin/env bash
# scripts/control-plane on an Arm machine that has nothing, with releases in a local folder.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

allow_programs awk chmod curl flock gzip head ln mkdir mv rm sha256sum tar
write_program "$scratch/bin/uname" 'echo aarch64'
mirror=$scratch/mirror

# run PROGRAM [VARIABLE=VALUE...] finds the program and runs it.
run() {
  local folder
  folder=$(env -i PATH="$scratch/bin" HOME="$scratch/home" RELEASE_MIRROR="file://$mirror" \
    "${@:2}" scripts/control-plane "$1") && "$folder/$1"
}

publish_kubernetes() {
  local file=$mirror/dl.k8s.io/release/v$1/bin/linux/arm64/$2
  write_program "$file" "echo released $2 $1"
  sha256sum <"$file" | cut -d ' ' -f 1 | tr -d '\n' >"$file.sha256"
}

# publish_archive FOLDER ARCHIVE CHECKSUMS MEMBER
publish_archive() {
  write_program "$scratch/staging/$4" "echo released ${4##*/}"
  mkdir -p "$mirror/$1"
  tar -czf "$mirror/$1/$2" -C "$scratch/staging" "${4%%/*}"
  (cd "$mirror/$1" && echo "0000  another.tar.gz" && sha256sum "$2") >"$mirror/$1/$3"
}

publish_kubernetes 1.34.3 kube-apiserver
publish_kubernetes 1.31.0 kube-apiserver
publish_kubernetes 1.34.3 kubectl
publish_kubernetes 1.34.3 kubelet
publish_archive github.com/etcd-io/etcd/releases/download/v3.5.21 \
  etcd-v3.5.21-linux-arm64.tar.gz SHA256SUMS etcd-v3.5.21-linux-arm64/etcd
publish_archive get.helm.sh \
  helm-v4.2.0-linux-arm64.tar.gz helm-v4.2.0-linux-arm64.tar.gz.sha256sum linux-arm64/helm
publish_archive github.com/fullstorydev/grpcurl/releases/download/v1.9.3 \
  grpcurl_1.9.3_linux_arm64.tar.gz grpcurl_1.9.3_checksums.txt grpcurl

# Releases, in each of their layouts.
expect_output 'released kube-apiserver 1.34.3' run kube-apiserver
for program in etcd helm grpcurl kubelet; do expect_output "released $program" run "$program"; done

# A download that was tampered with is refused, and is not kept.
echo 'echo tampered' >>"$mirror/dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubectl"
expect_failure 'not the published' run kubectl
expect_failure 'not the published' run kubectl
expect_failure 'cannot download' run kube-controller-manager

# KUBEBUILDER_ASSETS comes before PATH, and PATH before the cache, unless a version is asked for.
write_program "$scratch/bin/kube-apiserver" 'echo from PATH'
write_program "$scratch/assets/kube-apiserver" 'echo from assets'
expect_output 'from PATH' run kube-apiserver
expect_output 'from assets' run kube-apiserver KUBEBUILDER_ASSETS="$scratch/assets"
expect_output 'released kube-apiserver 1.31.0' run kube-apiserver KUBERNETES_VERSION=v1.31.0

# conda-forge comes before releases, and the cache before both.
# shellcheck disable=SC2016 # the program expands these
write_program "$scratch/bin/mamba" \
  'mkdir -p "$5/bin"; echo "echo ${*:6}" >"$5/bin/kubectl"; chmod +x "$5/bin/kubectl"'
expect_output '--override-channels --channel conda-forge kubernetes-client=1.34.3' run kubectl
rm -r "$mirror" "$scratch/bin/mamba"
expect_output 'released etcd' run etcd

expect_failure "unknown program 'kubeadm'" run kubeadm
expect_failure 'write it like 1.34.3' run etcd KUBERNETES_VERSION=../latest
