report_library = static_library(
  'report',
  'call_profile.c', 'call_tree.c', 'call_usages.c', 'time_spent_text.c', 'comparison.c', 'dropped_profile.c', 'durations.c', 'estimate.c',
  'footprint.c', 'groups.c', 'heap_profile.c', 'json.c', 'leak_results.c', 'slow_calls.c', 'type_shares.c',
  'diagnostics/capture_checks.c', 'diagnostics/diagnostics.c', 'diagnostics/event_checks.c',
  'diagnostics/launch_checks.c', 'diagnostics/option_checks.c', 'diagnostics/process_checks.c',
  'diagnostics/heap_checks.c', 'diagnostics/patch_checks.c', 'diagnostics/spared.c',
  'group_names.c', 'sample_filter.c', 'stack_filter.c', 'suppressions.c', 'tail_calls.c',
  link_with: replay_library,
  dependencies: [glib, math, dependency('json-c'), dependency('libdw')],
  include_directories: root,
)
