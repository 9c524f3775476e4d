settings_table = files('settings_table.py')

# Generated at setup, so that the header exists before any folder is compiled. Editing the table reruns the setup.
generated_settings = {}
foreach suffix : ['h', 'c']
  generated_settings += {suffix: configure_file(
    input: ['generate_settings.py', settings_table],
    output: 'settings_table.' + suffix,
    command: ['python3', '-B', '@INPUT0@', suffix],
    capture: true,
  )}
endforeach

settings_library = static_library(
  'settings',
  'manifest.c', 'output_name.c', 'patterns.c', 'quantity.c', 'settings.c', 'trace_patterns.c', 'values.c', generated_settings['c'],
  link_with: [os_library, format_library],
  kwargs: in_program,
)
