# Only Capstone's header is used here: the library is opened when first needed, for the reason in decoder_x86_64.c.
follows_code = host_machine.cpu_family() == 'x86_64'
types_library = static_library(
  'types',
  # The binary's types.
  'aliases.c', 'catalog.c', 'spelling.c', 'type.c',
  # Its code.
  follows_code ? 'decoder_x86_64.c' : 'decoder_none.c', 'flow.c', 'machine.c', 'place.c',
  'program.c', 'routine.c', 'value.c',
  # Its sources.
  'source_call.c', 'source_evidence.c', 'source_expression.c', 'source_file.c',
  # Judging the evidence.
  'call_site.c', 'claims.c', 'inference.c', 'known_types.c', 'library.c', 'merging.c', 'verdict.c',
  link_with: symbols_library,
  dependencies: [
    glib, dependency('libdw'), dependency('libelf'),
    follows_code ? dependency('capstone', include_type: 'system').partial_dependency(compile_args: true, includes: true) : [],
  ],
  include_directories: root,
)
types_libraries = [types_library]
