#!/usr/bin/env bash
# scripts/check-includes, on a small tree of its own.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

mkdir -p "$scratch"/{base,kube,controller/writer}
printf '#include "%s"\n' absl/status/status.h base/time.h kube/objects.h >"$scratch/controller/a.cc"
printf '#include "%s"\n' controller/a.h kube/client.h >"$scratch/controller/writer/b.cc"
expect_output '' scripts/check-includes "$scratch"

echo '#include "kube/client.h"' >>"$scratch/controller/a.cc"
expect_failure 'controller/a.cc:4: decisions may not use client' scripts/check-includes "$scratch"
