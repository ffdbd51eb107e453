#!/usr/bin/env bash
# scripts/setup, with stand-ins for the package manager.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

allow_programs sort tr
setup() { env -i PATH="$scratch/bin" scripts/setup "$@"; }

expect_output 'This is not Debian' setup build

# shellcheck disable=SC2016 # the programs expand these
{
  write_program "$scratch/bin/sudo" '"$@"'
  write_program "$scratch/bin/apt-get" 'echo "apt-get $*."'
  write_program "$scratch/bin/dpkg-query" '[[ $3 != ccache && $3 != shellcheck ]] && echo installed'
}
expect_output '--no-install-recommends ccache.' setup demo
expect_output '--no-install-recommends ccache shellcheck.' setup
expect_failure "unknown group 'everything'" setup everything

# shellcheck disable=SC2016
{
  write_program "$scratch/bin/dpkg-query" '[[ $3 != prometheus ]] && echo installed'
  for tool in systemctl invoke-rc.d update-rc.d rm; do
    write_program "$scratch/bin/$tool" 'echo "service $*"'
  done
}
expect_output 'service ' setup test

# Nor is containerd left running. One that came from elsewhere is neither replaced nor stopped.
# shellcheck disable=SC2016
write_program "$scratch/bin/dpkg-query" '[[ $3 != containerd ]] && echo installed'
expect_output '--no-install-recommends containerd.' setup nodes
[[ $(setup nodes 2>&1) == *$'\nservice '*containerd* ]] || die "containerd was left enabled"
write_program "$scratch/bin/containerd" ''
[[ -z $(setup nodes 2>&1) ]] || die "the machine's own containerd was touched"

write_program "$scratch/bin/dpkg-query" 'echo installed'
write_program "$scratch/bin/apt-get" 'exit 1'
expect_output '' setup
