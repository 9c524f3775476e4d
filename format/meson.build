format_library = static_library('format', 'checksum.c', 'record_writer.c', kwargs: in_program)
if not with_command
  subdir_done()
endif

pprof_messages = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

format_command_library = static_library(
  'format-in-command',
  'block_scan.c', 'chrome_writer.c', 'image_index.c', 'names_file.c', 'output.c', 'pprof_writer.c',
  'record_reader.c', 'spall_reader.c', 'spall_writer.c', pprof_messages,
  link_with: [format_library, os_library],
  dependencies: [glib, math, dependency('libprotobuf-c'), dependency('zlib')],
  include_directories: root,
)
