# The way from the library's folder to the command's, so that an installed tree can be moved as a whole.
command_from_library = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + library_folder, command_folder / 'spall-alloc',
  check: true,
).stdout().strip()

patched_fast_library = []
if system == 'linux'
  # The stub of --trace calls this with the program's vector registers still live.
  patched_fast_library = static_library(
    'patched_fast', 'hooks/patched_fast.c', c_args: cpu_family == 'x86_64' ? '-mgeneral-regs-only' : [], kwargs: in_program,
  )
endif

# Linux has all that needs fork or the command.
runtime_sources = {
  'linux': [
    'output/binary_copy.c', 'output/linux/command_path.c',
    'patch/attached_patches.c', 'patch/patch_writing.c', 'patch/patched_module.c', 'patch/patches.c',
    'patch/plan_loading.c', 'patch/arch/stub_@0@.c'.format(cpu_family),
    'lifecycle/attachment.c', 'lifecycle/exit_scan.c', 'lifecycle/fork_handlers.c', 'lifecycle/fork_note.c',
    'hooks/patched_slow.c', 'hooks/linux/attach_entry.c', 'hooks/linux/bypass.c', 'hooks/linux/daemon.c',
    'hooks/linux/fcntl.c', 'hooks/linux/launch.c', 'hooks/linux/library_init.c', 'hooks/linux/load_and_exit.c',
    'hooks/linux/mlockall.c', 'hooks/linux/next_calls.c', 'hooks/linux/process_calls.c', 'hooks/linux/spawn_calls.c',
    'hooks/linux/thread_names.c', 'hooks/linux/unwinder_calls.c',
  ],
  'windows': ['hooks/windows/load_and_exit.c', 'hooks/windows/start_up_calls.c'],
}
runtime_library = static_library(
  'runtime',
  'output/capture.c', 'output/capture_file.c', 'output/command.c', 'output/control.c', 'output/gauges.c',
  'output/image.c', 'output/image_file.c', 'output/message.c', 'output/notes.c', 'output/phase.c', 'output/ring.c',
  'output/timebase.c',
  'trace/code_table.c', 'trace/dropped_calls.c', 'trace/fibers.c', 'trace/filter_state.c', 'trace/filters.c',
  'trace/guard.c', 'trace/mute.c', 'trace/nesting.c', 'trace/open_spans.c', 'trace/other_tracer.c',
  'trace/selection.c', 'trace/span_filter.c', 'trace/span_recall.c', 'trace/stream.c', 'trace/thread.c',
  'trace/usage.c', 'trace/watch.c',
  'lifecycle/ending.c', 'lifecycle/lifecycle.c', 'lifecycle/recording.c', 'lifecycle/requests.c',
  'hooks/annotations.c', 'hooks/call_sites.c', 'hooks/calls.c', 'hooks/calls_slow.c', 'hooks/dlclose.c',
  'hooks/native_auto.c',
  runtime_sources[system],
  link_whole: patched_fast_library,
  c_args: '-DCOMMAND_FROM_LIBRARY="@0@"'.format(command_from_library),
  kwargs: in_program,
)
