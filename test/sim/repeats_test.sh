#!/usr/bin/env bash
# Usage: repeats_test.sh SIMULATE
#
# A seed must give the same timeline in every process, although addresses and hash orders differ.

set -euo pipefail

previous=
for seed in {1..12}; do
  timeline=$("$1" --seed "$seed" --verbose)
  diff <(echo "$timeline") <("$1" --seed "$seed" --verbose)
  if [[ ${timeline%$'\n'*} == "$previous" ]]; then
    echo "seed $seed gave the timeline of the one before it" >&2
    exit 1
  fi
  previous=${timeline%$'\n'*}
done
