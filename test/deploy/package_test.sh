#!/usr/bin/env bash
# Usage: test/deploy/package_test.sh BUILD_FOLDER
#
# `cmake --install` and the Debian package both give programs that run away from the build.
set -euo pipefail

build=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build" --prefix installed
cpack --config "$build/CPackConfig.cmake" -B package
dpkg-deb --extract package/node-lifecycle-controller_*.deb unpacked
dpkg-deb --field package/*.deb Depends | grep 'libgrpc++'

version=$(dpkg-deb --field package/*.deb Version)
for prefix in installed unpacked/usr; do
  for program in node-lifecycle-controller nlctl; do
    env -i "$prefix/bin/$program" --version | grep -F "$version"
  done
  ls "$prefix"/share/{node-lifecycle-controller/helm/Chart.yaml,doc/node-lifecycle-controller/operations.md}
done
