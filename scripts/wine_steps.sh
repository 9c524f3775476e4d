# shellcheck shell=bash
# Sourced by scripts/test-windows and bench/run: the library for Windows, and a wine of its own to run it under.

windows_work=$PWD/build-windows

# usage: build_for_windows NAME [MESON OPTION...]. Builds in build-windows/NAME, and installs in its folder `installed`.
build_for_windows() {
    local folder=$windows_work/$1 options=("${@:2}" -Dcommand=false -Dwerror=true "--prefix=$windows_work/$1/installed")
    [ -f "$folder/build.ninja" ] || options+=(--cross-file packaging/cross/x86_64-w64-mingw32.ini)
    build "$folder" "${options[@]}"
    meson install -C "$folder" --quiet >/dev/null
}

# The server is kept until the script ends, since starting it takes seconds. It must not inherit a test's pipes.
start_wine() {
    install_packages wine wine64
    export WINEPREFIX=$windows_work/wine WINEDEBUG=-all LC_ALL=C.UTF-8
    mkdir -p "$WINEPREFIX"
    echo "Starting wine in $WINEPREFIX"
    trap 'wineserver --kill || true' EXIT
    wineserver --persistent </dev/null >/dev/null 2>&1 || true
    wineboot --init </dev/null >"$windows_work/wine.log" 2>&1 || { cat "$windows_work/wine.log" >&2; return 1; }
}
