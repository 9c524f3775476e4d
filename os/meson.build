os_library = static_library(
  'os',
  'cpu_@0@.c'.format(host_machine.cpu_family()),
  'patch_@0@.c'.format(host_machine.cpu_family()),
  'clock.c', 'file.c', 'fork_page.c', 'helper_process.c', 'loader.c', 'lock.c', 'memory.c',
  'patch.c', 'process.c', 'quiet.c', 'resident.c', 'symbol_binding.c',
  kwargs: in_program,
)
