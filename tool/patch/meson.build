patch_library = static_library(
  'patch',
  # Reading the code.
  'code_map.c', 'exits.c', 'functions.c', 'targets.c', 'linux/code_file.c',
  has_decoder ? 'arch/decoder_x86_64.c' : 'arch/decoder_none.c',
  # Changing it.
  'assembler.c', 'moves.c', 'trampolines.c', 'linux/unwind_writer.c',
  # What was asked for.
  'inlined.c', 'planner.c', 'selection.c',
  link_with: [symbols_library, backtrace_library],
  dependencies: [glib, capstone, dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
