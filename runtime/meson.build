# The way from the library's folder to the command's, so that an installed tree can be moved as a whole.
command_from_library = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + library_folder, command_folder / 'spall-alloc',
  check: true,
).stdout().strip()

runtime_library = static_library(
  'runtime',
  'annotations.c', 'capture.c', 'command.c', 'event.c', 'fibers.c', 'hooks.c', 'image.c', 'life.c', 'message.c',
  'native_auto.c', 'nesting.c', 'notes.c', 'open_spans.c', 'phase.c', 'process_calls.c', 'stream.c', 'thread.c',
  c_args: '-DCOMMAND_FROM_LIBRARY="@0@"'.format(command_from_library),
  kwargs: in_program,
)
