pprof_messages = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

export_library = static_library(
  'export',
  'abridgement.c', 'chrome_writer.c', 'export_chrome.c', 'export_pprof.c', 'export_spall.c', 'export_tables.c',
  'foreign_clock.c', 'inferred_spans.c', 'lanes.c', 'merge.c', 'merge_play.c', 'output.c', 'pprof_fit.c', 'pprof_merge.c',
  'pprof_writer.c', 'priority_sampling.c', 'write_queue.c',
  'sample_text.c', 'spall_reader.c', 'spall_rows.c', 'spall_writer.c', 'timeline.c',
  pprof_messages,
  link_with: report_library,
  dependencies: [glib, math, dependency('libprotobuf-c'), dependency('zlib')],
  include_directories: root,
)
