# Only libunwind's header is used here: the library itself is opened at run time, for the reason in rule_lookup.c.
backtrace_library = static_library(
  'backtrace',
  'cache.c', 'modules.c', 'rule_cache.c', 'walk.c', 'linux/rule_lookup.c', 'linux/unwind_table.c',
  dependencies: dependency('libunwind-generic').partial_dependency(compile_args: true, includes: true),
  kwargs: in_program,
)
