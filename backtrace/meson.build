backtrace_library = static_library(
  'backtrace',
  'cache.c', 'modules.c', 'rule_cache.c', 'stack_table.c', 'walk.c',
  'linux/added_code.c',
  'linux/cfi.c', 'linux/eh_frame.c', 'linux/rule_lookup.c',
  kwargs: in_program,
)
