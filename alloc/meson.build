# Without -fno-builtin the compiler turns malloc plus memset into calloc, inside the functions that define them.
alloc_library = static_library(
  'alloc',
  'early_heap.c', 'frame_names.c', 'jemalloc.c', 'live.c', 'logarithm.c', 'malloc.c', 'next.c', 'operators.c',
  'profile.c', 'sampler.c', 'sampling.c', 'tagged.c',
  c_args: ['-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-realloc', '-fno-builtin-free'],
  kwargs: in_program,
)
