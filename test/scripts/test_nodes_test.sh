#!/usr/bin/env bash
# Where scripts/test-nodes cannot run, it says why before it installs anything.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

allow_programs sed
test_nodes() { env -i PATH="$scratch/bin" scripts/test-nodes "$@"; }

expect_output 'need root' test_nodes --help

write_program "$scratch/bin/id" 'echo 1000'
expect_failure 'need root' test_nodes
expect_failure 'see --help' test_nodes --long

write_program "$scratch/bin/id" 'echo 0'
write_program "$scratch/bin/grep" 'exit 1'
expect_failure 'need cgroup v1' test_nodes --short
