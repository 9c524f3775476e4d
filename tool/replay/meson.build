replay_library = static_library(
  'replay',
  'names.c', 'pair_map.c', 'replay.c', 'replay_samples.c', 'replay_spans.c', 'replay_thread.c', 'sample_table.c',
  'call_check.c', 'dropped_calls.c', 'hidden_allocator.c', 'inheritance.c', 'runtimes.c', 'windows_runtimes.c', 'sites.c', 'typing.c',
  'labels.c', 'saved_frames.c', 'stack_tree.c', 'usage.c',
  'outer_frames.c',
  link_with: capture_library,
  dependencies: [glib, math],
  include_directories: root,
)
