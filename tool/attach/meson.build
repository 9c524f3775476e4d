attach_library = static_library(
  'attach',
  'code_changes.c', 'request.c', 'linux/preflight.c', 'linux/remote_objects.c', 'linux/safe_point.c', 'linux/target.c',
  'linux/unwinder.c',
  cpu_family == 'x86_64' ? ['arch/injection_x86_64.c', 'arch/saved_state_x86_64.c'] : 'arch/injection_none.c',
  link_with: [process_library, symbols_library],
  dependencies: [glib, dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
