# shellcheck shell=bash
# Sourced by the tests of the scripts: a scratch folder and assertions.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# write_program PATH SHELL_CODE
write_program() {
  mkdir -p "$(dirname "$1")"
  printf '#!/usr/bin/env bash\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# Puts those programs, and the shell's basics, into $scratch/bin, for use as the whole PATH.
allow_programs() {
  local program
  mkdir -p "$scratch/bin"
  for program in bash dirname env realpath "$@"; do
    ln -s "$(type -P "$program")" "$scratch/bin/"
  done
}

# expect_output TEXT COMMAND...: it succeeds, and says TEXT.
expect_output() {
  local output
  output=$("${@:2}" 2>&1) || die "line ${BASH_LINENO[0]}: '${*:2}' failed: $output"
  [[ $output == *"$1"* ]] || die "line ${BASH_LINENO[0]}: '$1' is not in: $output"
}

# expect_failure TEXT COMMAND...: it fails, and says TEXT.
expect_failure() {
  local output
  ! output=$("${@:2}" 2>&1) || die "line ${BASH_LINENO[0]}: '${*:2}' succeeded: $output"
  [[ $output == *"$1"* ]] || die "line ${BASH_LINENO[0]}: '$1' is not in: $output"
}
