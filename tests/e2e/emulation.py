"""The tests that scripts/test-aarch64 has to skip, and why. Each pattern is searched for in a test's name."""

SKIPPED = {
    "qemu-user ignores MADV_WIPEONFORK, and turns vfork into fork":
        r"children_are_followed.*(bare_fork|raw_clone|virtual_fork)|static_child",
    "qemu-user has no child that shares memory and sends no signal, so libunwind's pipe and a SIGCHLD show":
        r"descriptors.*lowest_numbers|closed_standard_descriptors|programs_own_libunwind|ours_shows.*own_state",
    "libraries are aligned to 64 KiB, and the second does not get the first one's address": r"another_plugin_at_the_same_address",
    "the emulator's own memory and system calls count too": r"address_space_limit|twenty_thousand_threads|no_system_calls",
    "no emulated call is quick enough to be muted": r"test_mute|what_is_muted",
    "the namespace has only one user": r"setuid_program|change_of_user|child_that_cannot_record",
    "it needs a tool of the host's, or a sanitizer":
        r"valgrind|headers_are_strictly_clean|built_with_a_sanitizer|processes_still_running|statically_linked_jemalloc",
}
