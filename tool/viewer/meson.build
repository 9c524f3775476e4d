# If no python3 is on PATH, meson gives its own.
page_frame = custom_target(
  input: 'embed.py',
  output: 'page_frame.c',
  depfile: 'page_frame.d',
  command: [find_program('python3', native: true), '@INPUT@', '@OUTPUT@', '@DEPFILE@', '@CURRENT_SOURCE_DIR@/page'],
)

viewer_library = static_library(
  'viewer',
  'browser.c', 'data/arguments.c', 'data/followed_calls.c',
  'data/encode_processes.c', 'data/encode_samples.c', 'data/encode_spans.c', 'data/kept_samples.c',
  'data/kept_spans.c', 'data/page.c', 'data/payload.c', page_frame,
  link_with: export_library,
  dependencies: [glib, math, dependency('json-c'), dependency('zlib')],
  include_directories: root,
)
