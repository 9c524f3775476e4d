settings_library = static_library(
  'settings',
  'manifest.c', 'output_name.c', 'patterns.c', 'quantity.c', 'settings.c',
  link_with: [os_library, format_library],
  kwargs: in_program,
)
