"""How the tests adapt to qemu-user, under scripts/test-aarch64."""

# Printed for each process that dies of a signal, so also for `run`, which dies as its program did.
EMULATOR_MESSAGE = r"(?m)^qemu: uncaught target signal .*\n"

# Allowed in every recording: the code through which the emulator returns from a signal handler has no unwind tables.
# And RSS includes the emulator's own memory.
EMULATED_NOTES = ["no unwind tables", "RSS reached"]

# The tests that have to be skipped, and why. Each pattern is searched for in a test's name.
SKIPPED = {
    "libunwind 1.6, the witness, cannot unwind past a signed return address": r"programs_own_libunwind",
    "qemu-user has no MREMAP_DONTUNMAP, and is itself the executable of a process": r"vanished_plugin|rebuilt_and_then_killed",
    "qemu-user ignores MADV_WIPEONFORK, and turns vfork into fork":
        r"children_are_followed.*(bare_fork|raw_clone|virtual_fork)|static_child|"
        r"start_programs_for_ever|vfork_child|child_unwinds|skip_the_fork_handlers",
    "qemu-user has no child that shares memory and sends no signal, so a SIGCHLD shows":
        r"ours_shows.*own_state|interrupted_export.*SIGTERM-linked",
    "libraries are aligned to 64 KiB, and the second does not get the first one's address": r"another_plugin_at_the_same_address",
    "the emulator's own memory and system calls count too":
        r"reads_rss_while|large_release|finds_the_right_process|no_readings_that|"
        r"address_space_limit|twenty_thousand_threads|no_system_calls|rss_that_nothing|test_waits_",
    "qemu-user hides that code is writable, and has no seccomp": r"leaves_writable_code|code_cannot_be_changed|killed_export",
    "qemu-user gives a script its interpreter's name in AT_EXECFN": r"named_after_its_script",
    "on aarch64 only calls through the PLT are patched, and the flags are x86's": r"each_kind_of_call.*(no-plt|cf-protection)",
    "functions are patched only on x86-64": r"test_trace_",
    "the namespace has only one user":
        r"setuid_program|change_of_user|that_cannot_record|goes_on.setuid|given_up_their|are_reused",
    "it needs a tool of the host's, or a sanitizer":
        r"valgrind|headers_are_strictly_clean|built_with_a_sanitizer|processes_still_running|script_may_redirect|"
        r"mimalloc|tcmalloc|statically_linked_jemalloc|more_rings|that_unwinding_gives",
}
