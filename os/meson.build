os_sources = {
  'linux': [
    'linux/assert.c', 'linux/clock.c', 'linux/code_memory.c', 'linux/dynamic_section.c', 'linux/file.c',
    'linux/file_system.c', 'linux/folder.c', 'linux/fork_page.c', 'linux/futex.c', 'linux/helper_process.c',
    'linux/interruptions.c', 'linux/late_binding.c', 'linux/libc_binding.c', 'linux/loader.c', 'linux/mapped_file.c',
    'linux/memory.c', 'linux/object_list.c', 'linux/own_memory.c', 'linux/patch.c', 'linux/path.c', 'linux/process.c',
    'linux/redirect.c', 'linux/resident.c', 'linux/symbol_binding.c', 'linux/thread_usage.c',
  ],
  'windows': [
    'windows/assert.c', 'windows/clock.c', 'windows/errors.c', 'windows/file.c', 'windows/folder.c',
    'windows/fork_page.c', 'windows/futex.c', 'windows/imports.c', 'windows/loader.c', 'windows/memory.c',
    'windows/modules.c', 'windows/patch.c', 'windows/path.c', 'windows/process.c', 'windows/resident.c',
    'windows/thread.c',
  ],
}
os_library = static_library(
  'os',
  'clock.c', 'critical.c', 'error.c', 'file.c', 'lock.c', 'memory.c', 'patch.c', 'arch/patch_@0@.c'.format(cpu_family),
  os_sources[system],
  kwargs: in_program,
)
