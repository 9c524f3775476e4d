library_from_command = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to=' + command_folder, library_folder,
  check: true,
).stdout().strip()

cli_library = static_library(
  'cli',
  # Commands.
  'calls.c', 'check.c', 'ctl.c', 'diff.c', 'export.c', 'info.c', 'report.c', 'report_json.c', 'report_text.c', 'run.c',
  'select.c', 'symbolize.c', 'view.c',
  # What they share.
  'child.c', 'cli.c', 'destination.c', 'figures.c', 'main.c', 'program.c', 'progress.c', 'query_context.c',
  'summary.c', 'linux/supervision.c',
  c_args: [
    '-DPRODUCT_VERSION="@0@"'.format(meson.project_version()),
    '-DLIBRARY_SONAME="libspall-alloc.so.@0@"'.format(soversion),
    '-DLIBRARY_FROM_COMMAND="@0@"'.format(library_from_command),
  ],
  link_with: viewer_library,
  dependencies: [glib, math, dependency('json-c'), dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
