# Only libunwind's header is used here: the library itself is opened at run time, for the reason in rule_probe.c.
unwind_library = static_library(
  'unwind-in-program',
  'modules.c', 'rule_cache.c', 'rule_probe.c', 'trail.c', 'unwind_table.c', 'walk.c',
  dependencies: dependency('libunwind-generic').partial_dependency(compile_args: true, includes: true),
  kwargs: in_program,
)
if not with_command
  subdir_done()
endif

symbols_library = static_library(
  'symbols',
  'binary.c', 'debug_info.c', 'demangle.c', 'intern.c', 'ranges.c', 'symbol_table.c',
  dependencies: [glib, dependency('libdw'), dependency('libelf'), compiler.find_library('iberty')],
  include_directories: root,
)
