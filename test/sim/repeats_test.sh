#!/usr/bin/env bash
# Usage: repeats_test.sh SIMULATE
#
# A seed must give the same timeline in every process, although addresses and hash orders differ.

set -euo pipefail

previous=
for run in core:{1..12} {probes,companion,failover}:{1..3}; do
  family=${run%:*} seed=${run#*:}
  timeline=$("$1" "$family" --seed "$seed" --verbose)
  diff <(echo "$timeline") <("$1" "$family" --seed "$seed" --verbose)
  if [[ ${timeline%$'\n'*} == "$previous" ]]; then
    echo "seed $seed of $family gave the timeline of the one before it" >&2
    exit 1
  fi
  previous=${timeline%$'\n'*}
done
