# shellcheck shell=bash
# Sourced by scripts/lint and .ci/run, which runs the second step beside the tests.
source scripts/packages.sh
source scripts/page_tools.sh
source scripts/wine_steps.sh

prepare_lint() {
    install_packages "${BUILD_PACKAGES[@]}" g++ git libcmocka-dev clang-format clang-tidy flake8 mypy shellcheck \
        libc6-dev-arm64-cross gcc-mingw-w64-x86-64-posix g++-mingw-w64-x86-64-posix
    install_page_tools
    build build -Dtests=true -Dwerror=true
    # The tests may configure the build again meanwhile.
    mkdir -p build/lint
    cp build/compile_commands.json build/lint
}

sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}
tidy() {
    xargs -P "$(nproc)" -I FILE clang-tidy --quiet "${depth[@]/#/--extra-arg=}" FILE "$@" \
        2> >(grep -v 'warnings\? generated' >&2)
}

# The compiler's warnings are errors in this build.
lint_for_windows() {
    local flags=(--target=x86_64-w64-mingw32 -D_GNU_SOURCE -D_WIN32_WINNT=0x0a00 -Iinclude) headers
    headers=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-file-name=libstdc++.a)")/include/c++
    build_for_windows lint -Ddebug=false
    # With these paths, our headers are spelled as .clang-tidy expects.
    sources '*/windows/*.c' | tidy -- "${flags[@]}" "-I../${PWD##*/}" "-I$windows_work/lint"
    sources '*/windows/*.cpp' | tidy -- "${flags[@]}" -std=c++17 -isystem "$headers" -isystem "$headers/x86_64-w64-mingw32"
}

# usage: run_lint [NODES]
run_lint() {
    depth=(-Xclang -analyzer-config -Xclang "max-nodes=${1:-20000}")
    echo "Linting"
    sources '*.c' '*.h' '*.cpp' ':!bench/workloads' | xargs clang-format --dry-run --Werror
    sources '*.py' ':!bench/workloads' | xargs /usr/bin/python3 -m flake8
    sources '*.py' ':!bench/workloads' ':!tests' | xargs /usr/bin/python3 -m mypy --strict --cache-dir build/mypy
    sources .ci/run 'scripts/*' bench/run bench/view ':!*.py' | xargs shellcheck --external-sources
    sources '*.js' '*.css' | xargs node_modules/.bin/prettier --check --log-level warn
    sources '*.js' | xargs node_modules/.bin/eslint --max-warnings 0
    node_modules/.bin/tsc -p tool/viewer
    node_modules/.bin/tsc -p bench
    sources '*.c' ':!tests/programs' ':!bench' ':!*_aarch64.c' ':!*/windows/*' | tidy -p build/lint
    sources '*_aarch64.c' |
        tidy -p build/lint --extra-arg={--target=aarch64-linux-gnu,-isystem/usr/aarch64-linux-gnu/include}
    sources 'tests/programs/*.c' ':!*/windows/*' | tidy -- -D_GNU_SOURCE -I. -Iinclude
    sources 'tests/programs/*.cpp' ':!*/windows/*' | tidy -- -std=c++17 -fsized-deallocation -Iinclude
    lint_for_windows
}
