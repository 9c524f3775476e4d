types_library = static_library(
  'types',
  # The binary's types.
  'aliases.c', 'catalog.c', 'spelling.c', 'type.c',
  # Its code.
  'flow.c', 'machine.c', 'place.c', 'program.c', 'routine.c', 'value.c',
  # Its sources.
  'source_call.c', 'source_evidence.c', 'source_expression.c', 'source_file.c',
  # Judging the evidence.
  'call_site.c', 'claims.c', 'inference.c', 'known_types.c', 'library.c', 'merging.c', 'verdict.c',
  link_with: [symbols_library, os_command_library],
  dependencies: [glib, dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
types_libraries = [types_library]
