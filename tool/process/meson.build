process_library = static_library(
  'process',
  'linux/memory.c', 'linux/permission.c', 'linux/proc_files.c', 'linux/stop.c', 'linux/thread.c',
  link_with: os_library,
  dependencies: glib,
  include_directories: root,
)
