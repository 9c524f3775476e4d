os_library = static_library(
  'os',
  'clock.c', 'cpu_x86_64.c', 'file.c', 'fork_page.c', 'helper_process.c', 'loader.c', 'lock.c', 'memory.c',
  'process.c', 'quiet.c', 'symbol_binding.c',
  kwargs: in_program,
)
