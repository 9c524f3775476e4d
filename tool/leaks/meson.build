leaks_library = static_library(
  'leaks',
  'analysis.c', 'blocks.c', 'freed_memory.c', 'marking.c', 'memory_copy.c', 'scan.c', 'steps.c',
  'linux/glibc_heap.c', 'linux/jemalloc_heap.c', 'linux/process_copy.c', 'linux/resident_pages.c',
  'linux/page_reader.c', 'linux/thread_memory.c', 'linux/variables.c',
  link_with: replay_library,
  dependencies: [glib, dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
