format_library = static_library('format', 'checksum.c', 'record_writer.c', kwargs: in_program)

format_command_library = static_library(
  'format-in-command',
  'chrome_writer.c', 'image_index.c', 'names_file.c', 'output.c', 'record_reader.c', 'spall_writer.c',
  link_with: [format_library, os_library],
  dependencies: glib,
  include_directories: root,
)
