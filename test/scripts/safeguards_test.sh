#!/usr/bin/env bash
# scripts/mutate is too slow for CI, but a safeguard that it can no longer find must not go unseen.

# shellcheck source=test/scripts/testing.sh
source "$(dirname "$0")/testing.sh"

found=0
while read -r name file _ && read -r _ text && read -r _; do
  source=$(<"$file")
  [[ $source == *"$text"* && ${source#*"$text"} != *"$text"* ]] ||
    die "$name: its text does not occur exactly once in $file"
  found=$((found + 1))
done < <(grep -v '^\(#\|$\)' test/sim/safeguards.txt)
((found > 0)) || die "test/sim/safeguards.txt names no safeguard"
