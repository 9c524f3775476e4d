symbols_library = static_library(
  'symbols',
  'binary.c', 'debug_info.c', 'demangle.c', 'intern.c', 'ranges.c', 'symbol_table.c',
  'sources.c',
  link_with: os_library,
  dependencies: [glib, dependency('libdw'), dependency('libelf'), compiler.find_library('iberty')],
  include_directories: root,
)
