# shellcheck shell=bash
# What scripts/test-shipping runs inside its throwaway roots, where /srv is shared. Its first argument is the step.
set -euo pipefail
[ -d /srv/spall-alloc.git ] || { echo "This is for scripts/test-shipping to run" >&2; exit 2; }
export DEBIAN_FRONTEND=noninteractive

# Shows the command, and its output only if it fails. The output is left in $output.
try() {
    echo "  \$ $*"
    output=$("$@" 2>&1 </dev/null) || { echo "$output" | tail -n 60 >&2; return 1; }
}

expect() {
    grep -qE -- "$1" <<<"$output" || { printf 'Expected /%s/ in:\n%s\n' "$1" "$output" >&2; return 1; }
}

apt_install() {
    try apt-get -qq -y --no-remove --no-install-recommends install "$@"
}

as_user() {
    runuser -u user -- env -C /home/user HOME=/home/user bash /srv/shipping_steps.sh "$1"
}

prepare() {
    echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/unsafe-io
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    useradd --create-home user
    try apt-get -qq update
}

clone() {
    try git config --global --add safe.directory /srv/spall-alloc.git
    try git clone file:///srv/spall-alloc.git
}

# Uses the library in all three ways, and each command, as the README shows, outside any checkout.
main_job() {
    local examples=$1 flags
    cd "$(mktemp -d)"
    try spall-alloc run --rate 1 -o ls.spall -- ls /
    try spall-alloc report ls.capture
    expect 'allocated'

    read -ra flags <<<"$(pkg-config --cflags --libs spall-alloc)"
    try cc -g -finstrument-functions "$examples/game_loop.c" "${flags[@]}" -o app
    try env SPALL_ALLOC_RATE=1 ./app
    grep -q 'alloc Tile' app-*.spall
    try spall-alloc run --rate 1 -o new.spall -- ./app
    try spall-alloc report app-*.capture
    expect 'game_loop.c:[0-9]+'
    try spall-alloc calls app-*.capture --slowest frame
    expect 'load_level'
    try spall-alloc diff app-*.capture new.capture
    try spall-alloc check app-*.capture --max-peak 64MiB
    try spall-alloc export app-*.capture -o app.json
    grep -q '"alloc Tile"' app.json
    try spall-alloc view app-*.capture -o app.html
    grep -q '</html>' app.html

    try cc -g "$examples/fetch_profile.c" "${flags[@]}" -o fetch_profile
    try ./fetch_profile
    expect 'Node build_list'
}

make_packages() {
    clone
    cd spall-alloc
    try meson setup build
    try meson dist -C build --no-tests
    tar -xf build/meson-dist/spall-alloc-*.tar.xz -C ..
    cd ../spall-alloc-"$(dpkg-parsechangelog -S Version)"
    try dpkg-buildpackage --no-sign
    try lintian --fail-on error,warning ../*.changes
}

build_packages() {
    prepare
    apt_install git
    git -c safe.directory='*' -C /srv/spall-alloc.git archive HEAD debian | tar -x -C /tmp
    try apt-get -qq -y --no-remove --no-install-recommends build-dep /tmp
    apt_install lintian
    as_user make_packages
    rm -rf /srv/made
    mkdir /srv/made
    cp /home/user/*.deb /home/user/spall-alloc/build/meson-dist/*.tar.xz /srv/made/
}

# usage: complete_in_zsh KEYS. Prints the arguments that the command would have had.
complete_in_zsh() {
    # shellcheck disable=SC2016
    timeout 60 zsh -f -c 'zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell "autoload compinit; compinit -D; spall-alloc() { echo \"[\$*]\" ok\$((1)) }; PS1=ready\$((1))"
        zpty -r shell line "*ready1*"; zpty -w shell "spall-alloc $1"; zpty -r shell line "*ok1*"; print -r $line' - "$1"
}

use_installed() {
    local examples=/usr/share/doc/spall-alloc/examples
    main_job $examples
    try cmake -B build $examples/cmake
    try cmake --build build --target profile
    grep -q 'alloc Tile' build/game_loop.spall
    try man spall-alloc-report
    expect '--metric'
    try man 3 spall_fetch_alloc_profile
    expect 'spall_alloc_results_t'

    try fish -c 'complete -C "spall-alloc rep"; complete -C "spall-alloc report --by th"; complete -C "spall-alloc run -- sha224s"'
    expect '^report'
    expect '^thread'
    expect '^sha224sum'
    try complete_in_zsh $'rep\t--met\tpe\tls.s\t'
    expect '\[report --metric=peak ls.spall\]'
    try complete_in_zsh $'run --rate 1 -- sha224s\tapp.j\t'
    expect '\[run --rate 1 -- sha224sum app.json\]'
}

use_packages() {
    prepare
    # First with nothing but what the packages themselves ask for.
    apt_install /srv/made/{spall-alloc,libspall-alloc0}_*.deb
    try spall-alloc run --rate 1 -o /tmp/ls.spall -- ls /
    try spall-alloc export /tmp/ls.capture --format folded -o -
    expect '__libc_start_main;.*;'
    [ "$(dpkg --print-architecture)" != amd64 ] || try dpkg-query -W 'libcapstone[0-9]*'
    apt_install /srv/made/libspall-alloc-dev_*.deb gcc libc6-dev pkg-config cmake make man-db zsh fish
    as_user use_installed
}

read_readme() {
    clone
    cd spall-alloc
    try scripts/demo
    grep -q 'alloc Tile' build/game_loop.spall
    grep -q '</html>' build/game_loop.html
    try sudo meson install -C build
    mv ~/spall-alloc ~/elsewhere
    main_job ~/elsewhere/examples
}

installed_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort
}

# Runs a command, and fails if a package is gone afterwards.
keeping_packages() {
    local before gone
    before=$(installed_packages)
    grep -qx 'libc++-dev' <<<"$before"
    "$@"
    gone=$(comm -23 - <(installed_packages) <<<"$before")
    [ -z "$gone" ] || { printf 'These packages were removed:\n%s\n' "$gone" >&2; return 1; }
}

follow_readme() {
    prepare
    apt_install git sudo libc++-dev
    printf 'Defaults env_keep += "http_proxy"\nuser ALL=(ALL) NOPASSWD: ALL\n' >/etc/sudoers.d/user
    keeping_packages as_user read_readme
}

# As root, so that no test is skipped. Some tests give up their privileges, and must still be able to read the build.
run_test_suite() {
    prepare
    apt_install git ca-certificates libc++-dev
    cd /opt
    clone
    cd spall-alloc
    export npm_config_cache=/srv/npm-cache NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt
    keeping_packages scripts/test "$@"
}

"$@"
