#!/usr/bin/env bash
# Usage: test/nodes/build-previous.sh
#
# Puts the previous release's chart and programs in build/previous/, for the test of an upgrade.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
show_help_if_asked "$@"

commit=5886b9b
folder=build/previous

if [[ ! -e $folder/$commit ]]; then
  git cat-file -e "$commit^{commit}" ||
    die "the test of an upgrade needs a Git checkout that has commit $commit"
  rm -rf "$folder"
  mkdir -p "$folder"
  git archive "$commit" | tar -x -C "$folder"
  touch "$folder/$commit"
fi
cd "$folder"
# Without optimisation, it compiles sooner.
configure build -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG"
compile build node-lifecycle-controller nlctl
