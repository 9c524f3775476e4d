report_library = static_library(
  'report',
  'call_profile.c', 'call_tree.c', 'comparison.c', 'diagnoses.c', 'diagnostics.c', 'durations.c', 'estimate.c',
  'footprint.c', 'groups.c', 'heap_profile.c', 'json.c', 'omissions.c', 'slow_calls.c',
  link_with: replay_library,
  dependencies: [glib, math, dependency('json-c')],
  include_directories: root,
)
