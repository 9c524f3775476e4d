# The way from the library's folder to the command's, so that an installed tree can be moved as a whole.
command_from_library = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + library_folder, command_folder / 'spall-alloc',
  check: true,
).stdout().strip()

runtime_library = static_library(
  'runtime',
  'output/binary_copy.c', 'output/capture.c', 'output/capture_file.c', 'output/command.c', 'output/control.c',
  'output/gauges.c', 'output/image.c', 'output/image_file.c', 'output/message.c', 'output/notes.c', 'output/phase.c',
  'output/ring.c', 'output/timebase.c',
  'trace/code_table.c', 'trace/dropped_calls.c', 'trace/fibers.c', 'trace/filter_state.c', 'trace/filters.c',
  'trace/guard.c', 'trace/mute.c', 'trace/nesting.c', 'trace/open_spans.c', 'trace/other_tracer.c',
  'trace/selection.c', 'trace/span_filter.c', 'trace/span_recall.c', 'trace/stream.c', 'trace/thread.c',
  'trace/watch.c',
  'lifecycle/ending.c', 'lifecycle/fork_handlers.c', 'lifecycle/fork_note.c', 'lifecycle/lifecycle.c',
  'lifecycle/attachment.c', 'hooks/linux/attach_entry.c',
  'lifecycle/recording.c', 'lifecycle/requests.c',
  'hooks/annotations.c', 'hooks/call_sites.c', 'hooks/calls.c', 'hooks/calls_slow.c',
  'hooks/dlclose.c', 'hooks/launch.c', 'hooks/load_and_exit.c', 'hooks/native_auto.c', 'hooks/linux/daemon.c',
  'hooks/linux/fcntl.c', 'hooks/linux/mlockall.c', 'hooks/linux/next_calls.c', 'hooks/linux/process_calls.c',
  'hooks/linux/spawn_calls.c', 'hooks/linux/thread_names.c', 'hooks/linux/unwinder_calls.c',
  c_args: '-DCOMMAND_FROM_LIBRARY="@0@"'.format(command_from_library),
  kwargs: in_program,
)
