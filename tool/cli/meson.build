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
  # What the commands share.
  'cli.c', 'figure_notes.c', 'figures.c', 'leak_figures.c', 'main.c', 'nearest_names.c', 'progress.c',
  'query_context.c',
  generated_commands,
  # run, attach and ctl.
  'recording/attach.c', 'recording/attach_worker.c', 'recording/child.c', 'recording/ctl.c',
  'recording/early_exporter.c', 'recording/early_names.c', 'recording/final_export.c', 'recording/leaks.c',
  'recording/linux/idle_work.c', 'recording/linux/outside_process.c', 'recording/linux/program_file.c',
  'recording/linux/supervision.c', 'recording/program.c', 'recording/rss_log.c', 'recording/rss_watch.c',
  'recording/run.c', 'recording/supervisor.c', 'recording/trace_check.c',
  # info, report, calls and diff.
  'reports/calls.c', 'reports/calls_output.c', 'reports/calls_slowest.c', 'reports/diff.c', 'reports/diff_calls.c',
  'reports/info.c', 'reports/info_patches.c', 'reports/report.c', 'reports/report_json.c', 'reports/report_text.c',
  # check.
  'check/check.c', 'check/check_captures.c', 'check/check_names.c', 'check/check_output.c', 'check/check_time.c',
  # export, view, and the summary at exit.
  'exports/destination.c', 'exports/export.c', 'exports/export_format.c', 'exports/leaks_summary.c',
  'exports/overwrite.c', 'exports/summary.c', 'exports/view.c',
  # The commands that the library runs.
  'helpers/plan.c', 'helpers/select.c', 'helpers/symbolize.c',
  c_args: [
    '-DPRODUCT_VERSION="@0@"'.format(meson.project_version()),
    '-DLIBRARY_SONAME="libspall-alloc.so.@0@"'.format(soversion),
    '-DLIBRARY_FROM_COMMAND="@0@"'.format(library_from_command),
  ],
  link_with: [viewer_library, attach_library, patch_library, leaks_library],
  dependencies: [glib, math, dependency('json-c'), dependency('libdw'), dependency('libelf')],
  include_directories: root,
)
