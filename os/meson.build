os_library = static_library(
  'os',
  'error.c', 'arch/patch_@0@.c'.format(cpu_family),
  'linux/assert.c', 'linux/clock.c', 'linux/critical.c', 'linux/file.c', 'linux/fork_page.c', 'linux/helper_process.c',
  'linux/dynamic_section.c', 'linux/late_binding.c', 'linux/libc_binding.c',
  'linux/loader.c', 'linux/lock.c', 'linux/memory.c', 'linux/patch.c', 'linux/process.c', 'linux/resident.c',
  'linux/code_memory.c', 'linux/object_list.c', 'linux/own_memory.c',
  'linux/file_system.c', 'linux/mapped_file.c', 'linux/redirect.c', 'linux/symbol_binding.c',
  'linux/thread_usage.c',
  kwargs: in_program,
)
