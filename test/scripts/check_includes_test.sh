#!/usr/bin/env bash
# scripts/check-includes, on a small tree of its own.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

mkdir -p "$scratch"/{base,kube,controller/node,runtime,cmd/nlctl}
printf '#include "%s"\n' absl/status/status.h base/time.h kube/objects/names.h >"$scratch/controller/node/a.cc"
printf '#include "%s"\n' controller/node/a.h kube/client/client.h >"$scratch/runtime/b.cc"
expect_output '' scripts/check-includes "$scratch"

echo '#include "controller/controller.h"' >"$scratch/cmd/nlctl/c.cc"
expect_failure 'cmd/nlctl/c.cc:1: cmd/nlctl may not use controller' scripts/check-includes "$scratch"

echo '#include "kube/client/client.h"' >>"$scratch/controller/node/a.cc"
expect_failure 'a.cc:4: controller may not use kube/client' scripts/check-includes "$scratch"
