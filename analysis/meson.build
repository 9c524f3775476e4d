analysis_library = static_library(
  'analysis',
  # Reading a capture.
  'capture.c', 'clock_map.c', 'lineage.c', 'process.c', 'settled.c', 'snapshot.c', 'threads.c',
  # Replaying it.
  'names.c', 'pair_map.c', 'replay.c', 'replay_samples.c', 'replay_spans.c', 'replay_thread.c', 'sample_table.c',
  'typing.c',
  # Words about it.
  'diagnoses.c', 'findings.c', 'omissions.c', 'wording.c',
  # Figures.
  'call_profile.c', 'call_tree.c', 'comparison.c', 'durations.c', 'estimate.c', 'footprint.c', 'groups.c',
  'heap_profile.c', 'sites.c', 'slow_calls.c',
  # Timelines.
  'foreign_clock.c', 'inferred_spans.c', 'lanes.c', 'merge.c', 'merge_play.c', 'sample_text.c', 'timeline.c',
  # Exports.
  'abridgement.c', 'export_chrome.c', 'export_pprof.c', 'export_spall.c', 'export_tables.c',
  link_with: [format_command_library, settings_library, symbols_library, types_libraries],
  dependencies: [glib, math],
  include_directories: root,
)
