unwind_table_readers = {
  'linux': ['linux/added_code.c', 'linux/cfi.c', 'linux/eh_frame.c', 'linux/rule_lookup.c'],
  'windows': ['windows/rule_lookup.c'],
}
backtrace_library = static_library(
  'backtrace',
  'cache.c', 'modules.c', 'rule_cache.c', 'stack_table.c', 'walk.c', unwind_table_readers[system],
  kwargs: in_program,
)
