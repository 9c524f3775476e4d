library_from_command = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to=' + command_folder, library_folder,
  check: true,
).stdout().strip()

command_table = files('command_table.py')
tables_environment = {'PYTHONPATH': '@0@/settings:@0@/tool/cli'.format(meson.project_source_root())}

generated_commands = custom_target(
  'command_table',
  input: ['generate_commands.py', command_table, settings_table],
  output: 'command_table.c',
  command: [find_program('python3'), '-B', '@INPUT0@'],
  env: tables_environment,
  capture: true,
)

cli_library = static_library(
  'cli',
  # Commands.
  'calls.c', 'calls_output.c', 'calls_slowest.c',
  'check.c', 'ctl.c', 'diff.c', 'export.c', 'export_format.c', 'info.c', 'report.c', 'report_json.c',
  'report_text.c', 'run.c', 'select.c', 'symbolize.c', 'view.c',
  'check_captures.c', 'check_names.c', 'check_output.c', 'check_time.c', 'diff_calls.c', 'figure_notes.c',
  'nearest_names.c',
  'attach.c', 'attach_worker.c',
  'info_patches.c', 'plan.c', 'trace_check.c',
  'leak_figures.c', 'leaks.c', 'leaks_summary.c',
  # What they share.
  'child.c', 'cli.c', 'destination.c', 'figures.c', 'main.c', 'program.c', 'progress.c', 'query_context.c',
  'final_export.c', 'overwrite.c', 'rss_log.c', 'rss_watch.c', 'linux/outside_process.c',
  'early_exporter.c', 'early_names.c', 'linux/idle_work.c',
  'summary.c', 'supervisor.c', 'linux/program_file.c', 'linux/supervision.c', generated_commands,
  c_args: [
    '-DPRODUCT_VERSION="@0@"'.format(meson.project_version()),
    '-DLIBRARY_SONAME="libspall-alloc.so.@0@"'.format(soversion),
    '-DLIBRARY_FROM_COMMAND="@0@"'.format(library_from_command),
  ],
  link_with: [viewer_library, attach_library, patch_library, leaks_library],
  dependencies: [glib, math, dependency('json-c'), dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
