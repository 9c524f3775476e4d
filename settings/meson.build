settings_library = static_library(
  'settings',
  'claim.c', 'output_name.c', 'patterns.c', 'problem.c', 'quantity.c', 'ring_room.c', 'settings.c', 'swept_image.c',
  link_with: [os_library, format_library],
  kwargs: in_program,
)
