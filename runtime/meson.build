# The way from the library's folder to the command's, so that an installed tree can be moved as a whole.
command_from_library = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + library_folder, command_folder / 'spall-alloc',
  check: true,
).stdout().strip()

runtime_library = static_library(
  'runtime',
  # The life of a recording, and its files.
  'capture.c', 'command.c', 'control.c', 'gauges.c', 'image.c', 'kept_file.c', 'life.c', 'message.c', 'notes.c',
  'phase.c', 'plugins.c', 'process_calls.c', 'ring.c',
  # Threads and their calls.
  'annotations.c', 'event.c', 'fibers.c', 'hooks.c', 'native_auto.c', 'nesting.c', 'open_spans.c', 'stream.c',
  'thread.c',
  # Leaving calls out.
  'code_table.c', 'filtered_hooks.c', 'filters.c', 'mute.c', 'selection.c', 'watch.c',
  c_args: '-DCOMMAND_FROM_LIBRARY="@0@"'.format(command_from_library),
  kwargs: in_program,
)
