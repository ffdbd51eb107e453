# shellcheck shell=bash
# Sourced by the other scripts: strict mode, the repository's root as working folder, and helpers.

set -euo pipefail
shopt -s inherit_errexit

script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${script##*/}: $*"
  exit 1
}

# A script's opening comment is its help.
show_help_if_asked() {
  if [[ ${1-} == -h || ${1-} == --help ]]; then
    sed -n '2,/^$/s/^# \?//p' "$script"
    exit 0
  fi
}

# configure FOLDER [CMAKE_OPTION...]
# Each target is one translation unit, since parsing headers takes most of a build's time.
configure() {
  local folder=$1 output
  shift
  output=$(cmake -S . -B "$folder" -G Ninja -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 "$@" 2>&1) || die "CMake failed:"$'\n'"$output"
}

# compile FOLDER TARGET...
compile() {
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
}

# Every file of the project, whether or not it is in a Git checkout.
project_files() {
  find . \( -path ./.git -o -path ./.cache -o -path ./build -o -path './build-*' \) -prune \
    -o -type f -printf '%P\n' | sort
}
