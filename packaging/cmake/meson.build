headers_from_library = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to=' + library_folder, get_option('prefix') / get_option('includedir'),
  check: true,
).stdout().strip()

foreach name : ['spall-alloc-config.cmake', 'spall-alloc-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'SONAME': system == 'linux' ? 'libspall-alloc.so.@0@'.format(soversion) : 'libspall-alloc-@0@.dll'.format(soversion),
      'HEADERS_FROM_LIBRARY': headers_from_library,
      'COMMAND_FROM_LIBRARY': command_from_library,
    },
    install_dir: get_option('libdir') / 'cmake/spall-alloc',
  )
endforeach
