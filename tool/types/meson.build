# Only Capstone's header is used here: the library is opened when first needed, for the reason in decoder_x86_64.c.
has_decoder = cpu_family == 'x86_64'
capstone = has_decoder ? dependency('capstone', include_type: 'system').partial_dependency(compile_args: true, includes: true) : []

types_library = static_library(
  'types',
  # The binary's types.
  'aliases.c', 'catalog.c', 'common_header.c', 'spelling.c', 'type.c',
  # Its code.
  'flow.c', 'machine.c', 'place.c', 'program.c', 'routine.c', 'state.c', 'value.c',
  has_decoder ? 'arch/decoder_x86_64.c' : 'arch/decoder_none.c',
  # Its sources.
  'source_call.c', 'source_evidence.c', 'source_expression.c', 'source_file.c',
  # Gathering and weighing the evidence.
  'array_doubts.c', 'bindings.c', 'function_facts.c', 'inference_state.c', 'inputs.c',
  'call_site.c', 'evidence.c', 'inference.c', 'inferred_type.c', 'known_types.c', 'library.c',
  'merging.c', 'prefix.c', 'type_choice.c',
  # Rust.
  'rust.c', 'rust_merging.c', 'rust_names.c',
  link_with: [symbols_library, backtrace_library],
  dependencies: [glib, capstone, dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
