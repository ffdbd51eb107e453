# shellcheck shell=bash
# Sourced after common.sh by the scripts that ship programs together with their libraries.

# use_programs FOLDER
# Says whose programs are shipped next: this machine's, or those of scripts/build-arm64, whose
# libraries are under $system.
# shellcheck disable=SC2034 # the callers read $arch
use_programs() {
  system='' arch=$(dpkg --print-architecture) strip=strip
  if [[ -d $1/../system ]]; then
    system=$(realpath "$1/../system") arch=arm64 strip=aarch64-linux-gnu-strip
  fi
}

# run_program NAME=VALUE PROGRAM [ARGUMENT...]
run_program() {
  if [[ $system ]]; then qemu-aarch64 -L "$system" -E "$@"; else env "$@"; fi
}

query_packages() { dpkg-query --admindir "$system/var/lib/dpkg" "$@"; }

install_stripped() { install -D --strip --strip-program "$strip" "$@"; }

# Prints the shared libraries of the given programs, the loader included, as paths under $system.
libraries_of() {
  local program listing
  listing=$(for program; do run_program LD_TRACE_LOADED_OBJECTS=1 "$program"; done)
  if grep 'not found' <<<"$listing" >&2; then die "those libraries are missing"; fi
  grep -oP '/\S+(?= \(0x)' <<<"$listing" | sort -u
}

# These are linked statically, so no listing shows them: see cmake/dependencies.cmake.
static_packages=(libabsl-dev libgrpc-dev libgrpc++-dev libprotobuf-dev)

# Records the Debian package of each library, for its licence and for vulnerability scanners.
record_packages() {
  local root=$1 library package owners paths=()
  shift
  # dpkg knows each file either under /lib or under /usr/lib, and complains of the other path.
  for library; do paths+=("${library#/usr}" "/usr${library#/usr}"); done
  owners=$(query_packages --search "${paths[@]}" 2>/dev/null || true)
  [[ -n $owners ]] || die "dpkg knows none of the libraries; away from Debian, use the Dockerfile"
  mkdir -p "$root/var/lib/dpkg/status.d"
  owners+=$(printf '\n%s' "${static_packages[@]}")
  grep -v '^diversion' <<<"$owners" | cut -d' ' -f1 | sort -u | while read -r package; do
    [[ ! -e $root/var/lib/dpkg/info/${package%%:*}.list ]] || continue
    query_packages --status "${package%:}" >"$root/var/lib/dpkg/status.d/${package%%:*}"
    install -D -m 644 {"$system","$root"}"/usr/share/doc/${package%%:*}/copyright"
  done
}
