# shellcheck shell=bash
# Sourced after packages.sh: installs what checks the viewer's page. Building it needs none of this.

install_page_tools() {
    command -v npm >/dev/null || install_packages npm
    [ ! node_modules/.installed -nt package.json ] || return 0
    echo "Installing with npm: the linters and the browser driver that package.json names"
    npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
    touch node_modules/.installed
}

install_browser() {
    [ -z "${TEST_CHROMIUM:-}" ] || return 0
    command -v chromium chromium-browser chromium-headless-shell google-chrome >/dev/null ||
        install_packages chromium-headless-shell
}

choose_firefox() {
    [ -z "${TEST_FIREFOX:-}" ] || return 0
    install_packages firefox-esr
    export TEST_FIREFOX=/usr/bin/firefox-esr
}
