# shellcheck shell=bash disable=SC2034
# The packages to build against. Debian 12, Debian 13 and Ubuntu 24.04 have the same names for them.

libraries=(
  libabsl-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libgrpc++-dev libmicrohttpd-dev
  libprotobuf-dev libprotozero-dev libspdlog-dev libssl-dev libutf8proc-dev libutfcpp-dev
  libyaml-cpp-dev nlohmann-json3-dev prometheus-cpp-dev uuid-dev
)
test_libraries=(libbenchmark-dev libgmock-dev libgtest-dev)
