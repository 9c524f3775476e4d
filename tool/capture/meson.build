capture_library = static_library(
  'capture',
  'block_scan.c', 'capture.c', 'clock_map.c', 'formatting.c', 'image_index.c', 'lineage.c', 'names_file.c',
  'patch_reports.c',
  'process.c', 'record_reader.c', 'snapshot.c', 'stable_time.c', 'threads.c', 'linux/new_file.c',
  'heirs.c', 'leaks_file.c', 'sealed_file.c', 'readings.c',
  link_with: [types_library, settings_library, process_library],
  dependencies: [glib, math],
  include_directories: root,
)
