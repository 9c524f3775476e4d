# shellcheck shell=bash
# Sourced by the scripts that run pytest more than once, each time with the user's arguments.

is_first_pass=1

# usage: run_pass [PYTEST ARGUMENT...]
# If the first pass selects no test, the arguments are wrong and the script ends. A later pass runs a subset of the
# first, so it may select none of the tests that the user asked for.
run_pass() {
    local no_tests_selected=5 result=0 was_first=$is_first_pass
    is_first_pass=0
    /usr/bin/python3 -m pytest -q -n auto -p no:cacheprovider "$@" || result=$?
    [ "$result" -eq "$no_tests_selected" ] || return "$result"
    [ "$was_first" -eq 1 ] || return 0
    echo "No test matches the arguments." >&2
    exit 1
}
