alloc_entry_points = {
  'linux': [
    'linux/early_heap.c', 'linux/extensions.c', 'linux/jemalloc.c', 'linux/jemalloc_gauges.c', 'linux/libc_symbols.c',
    'linux/malloc.c', 'linux/next.c', 'linux/operators.c', 'linux/own_new.c', 'linux/signatures.c',
    'linux/typed_malloc.c', 'linux/kernel_mappings.c', 'linux/mappings.c', 'linux/mmap.c', 'linux/range_list.c',
  ],
  'windows': [
    'windows/heap_destroy.c', 'windows/hook_placement.c', 'windows/hooks.c', 'windows/next.c', 'windows/typed_malloc.c',
  ],
}
# Without -fno-builtin the compiler turns malloc plus memset into calloc, inside the functions that define them.
# A vector load of two words that were just stored one by one stalls the processor.
alloc_library = static_library(
  'alloc',
  alloc_entry_points[system], 'tagged.c',
  # Choosing samples.
  'auto_rate.c', 'logarithm.c', 'sampler.c', 'sampling.c',
  # Keeping them.
  'large_blocks.c', 'live.c', 'numbered_stacks.c', 'pools.c', 'profile.c', 'sample_copy.c', 'sample_log.c', 'shadow.c',
  'slab.c',
  # For unit tests, and for programs that read their own profile.
  'assertion_failure.c', 'counters.c', 'frame_names.c', 'symbolizer.c', 'type_names.c',
  c_args: [
    '-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc', '-fno-builtin-free', '-fno-tree-slp-vectorize',
  ],
  kwargs: in_program,
)

if system == 'linux'
  install_data('static-allocator.symbols', install_dir: get_option('datadir') / 'spall-alloc')
endif
