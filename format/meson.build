format_library = static_library(
  'format',
  'checksum.c', 'record_writer.c', 'directory/create.c', 'directory/image_files.c', 'directory/ring_space.c',
  system == 'linux' ? 'directory/copies.c' : [],
  link_with: os_library,
  kwargs: in_program,
)
