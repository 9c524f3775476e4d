# Without -fno-builtin the compiler turns malloc plus memset into calloc, inside the functions that define them.
# A vector load of two words that were just stored one by one stalls the processor.
alloc_library = static_library(
  'alloc',
  # Entry points.
  'linux/early_heap.c', 'linux/jemalloc.c', 'linux/malloc.c', 'linux/next.c', 'linux/operators.c', 'tagged.c', 'linux/mmap.c',
  'linux/extensions.c', 'linux/signatures.c', 'linux/libc_symbols.c', 'linux/own_new.c',
  # Choosing samples.
  'auto_rate.c', 'logarithm.c', 'sampler.c', 'sampling.c',
  # Keeping them.
  'frame_names.c', 'linux/jemalloc_gauges.c', 'live.c', 'linux/mappings.c', 'pools.c', 'profile.c', 'sample_copy.c',
  'numbered_stacks.c', 'sample_log.c', 'shadow.c',
  'slab.c', 'large_blocks.c', 'linux/range_list.c', 'linux/kernel_mappings.c',
  # For unit tests, and for programs that read their own profile.
  'assertion_failure.c', 'counters.c', 'symbolizer.c', 'type_names.c',
  c_args: [
    '-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc', '-fno-builtin-free', '-fno-tree-slp-vectorize',
  ],
  kwargs: in_program,
)

install_data('static-allocator.symbols', install_dir: get_option('datadir') / 'spall-alloc')
