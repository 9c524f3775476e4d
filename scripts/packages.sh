# shellcheck shell=bash
# Sourced by the other scripts: installs Debian or Ubuntu packages, saying so first. It never removes one.

# shellcheck disable=SC2034
BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkg-config libdw-dev libelf-dev libiberty-dev libcapstone-dev
    libglib2.0-dev libjson-c-dev libjemalloc-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev libdeflate0)

# Prints the installed packages, and those that they stand in for, as pkgconf does for pkg-config.
available_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' | sed -n 's/^installed //p' | tr , '\n' |
        awk '{ print $1 }'
}

# usage: removed_by PACKAGE... Prints the installed packages that apt would remove to install these.
removed_by() {
    LC_ALL=C apt-get --simulate --no-install-recommends install "$@" 2>/dev/null | awk '$1 == "Remv" { print $2 }' | xargs
}

# usage: explain_conflicts PACKAGE... Says nothing if apt failed for another reason.
explain_conflicts() {
    local package removed all_removed culprits=0
    all_removed=$(removed_by "$@") || true
    [ -n "$all_removed" ] || return 0
    for package in "$@"; do
        removed=$(removed_by "$package") || true
        [ -n "$removed" ] || continue
        echo "Installing $package would remove: $removed"
        culprits=$((culprits + 1))
    done
    [ "$culprits" -gt 0 ] || echo "Installing $* together would remove: $all_removed"
    echo "No package was installed or removed. Resolve the conflict with apt, or build in a container."
}

install_packages() {
    local package available missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. It needs the equivalents of: $*" >&2
        return
    fi
    available=$(available_packages)
    for package in "$@"; do
        grep -qxF -- "$package" <<<"$available" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-remove --no-install-recommends \
        install "${missing[@]}" >/dev/null || { explain_conflicts "${missing[@]}" >&2; return 1; }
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
