# shellcheck shell=bash
# Sourced after common.sh by the scripts that ship programs together with their libraries.

# Prints the shared libraries of the given programs, the loader included.
libraries_of() {
  local listing
  listing=$(ldd "$@")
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
  owners=$(dpkg-query --search "${paths[@]}" 2>/dev/null || true)
  [[ -n $owners ]] || die "dpkg knows none of the libraries; away from Debian, use the Dockerfile"
  mkdir -p "$root/var/lib/dpkg/status.d"
  owners+=$(printf '\n%s' "${static_packages[@]}")
  grep -v '^diversion' <<<"$owners" | cut -d' ' -f1 | sort -u | while read -r package; do
    [[ ! -e $root/var/lib/dpkg/status.d/${package%%:*} ]] || continue
    dpkg-query --status "${package%:}" >"$root/var/lib/dpkg/status.d/${package%%:*}"
    install -D -m 644 {,"$root"}"/usr/share/doc/${package%%:*}/copyright"
  done
}
