# shellcheck shell=bash
# Sourced by the other scripts: installs Debian or Ubuntu packages, saying so first.

# shellcheck disable=SC2034
BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkg-config libunwind-dev libdw-dev libelf-dev libiberty-dev
    libcapstone-dev libglib2.0-dev libjson-c-dev libjemalloc-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev)

install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "${missing[@]}" >/dev/null
}

# usage: build FOLDER [MESON OPTION...]. TARGETS may name the only files to make.
build() {
    local folder=$1 log targets
    read -ra targets <<<"${TARGETS:-}"
    shift
    if [ ! -f "$folder/build.ninja" ]; then
        log=$(meson setup "$folder" "$@" 2>&1)
    elif [ $# -gt 0 ]; then
        log=$(meson configure "$folder" "$@" 2>&1)
    fi || { echo "$log" >&2; return 1; }
    echo "Building in $folder/"
    log=$(ninja -C "$folder" "${targets[@]}" 2>&1) || { echo "$log" >&2; return 1; }
}
