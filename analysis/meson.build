analysis_library = static_library(
  'analysis',
  'capture.c', 'clock_map.c', 'export_chrome.c', 'export_spall.c', 'findings.c', 'lanes.c', 'lineage.c', 'names.c',
  'pair_map.c', 'process.c', 'replay.c', 'replay_thread.c', 'sample_text.c', 'wording.c',
  link_with: [format_command_library, settings_library, symbols_library],
  dependencies: [glib, math],
  include_directories: root,
)
