# The part of the boundary that only the command uses, and that may therefore use GLib.
# Only Capstone's header is used here: the library is opened when first needed, for the reason in decoder_x86_64.c.
follows_code = host_machine.cpu_family() == 'x86_64'
os_command_library = static_library(
  'os_command',
  follows_code ? 'decoder_x86_64.c' : 'decoder_none.c', 'supervision.c',
  dependencies: [
    glib,
    follows_code ? dependency('capstone', include_type: 'system').partial_dependency(compile_args: true, includes: true) : [],
  ],
  include_directories: root,
)
