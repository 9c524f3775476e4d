library_from_command = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to=' + command_folder, library_folder,
  check: true,
).stdout().strip()

cli_library = static_library(
  'cli',
  'calls.c', 'check.c', 'child.c', 'cli.c', 'destination.c', 'diff.c', 'export.c', 'figures.c', 'info.c', 'inquiry.c',
  'json.c', 'main.c', 'program.c', 'progress.c', 'report.c', 'run.c', 'summary.c', 'symbolize.c', 'view.c',
  viewer_sources,
  c_args: [
    '-DPRODUCT_VERSION="@0@"'.format(meson.project_version()),
    '-DLIBRARY_SONAME="libspall-alloc.so.@0@"'.format(soversion),
    '-DLIBRARY_FROM_COMMAND="@0@"'.format(library_from_command),
  ],
  link_with: [analysis_library, viewer_libraries],
  dependencies: [glib, math, dependency('json-c'), dependency('libelf')],
  include_directories: root,
)
