data_folder = get_option('datadir')
docs_folder = data_folder / 'doc/spall-alloc'

custom_target(
  'manual',
  output: ['man1', 'man3', 'spall-alloc.bash', '_spall-alloc', 'spall-alloc.fish'],
  depend_files: [
    files('completion.py', 'man_pages.py', 'spall-alloc.1.in', 'spall_alloc.3.in'), command_table, settings_table,
  ],
  env: tables_environment,
  command: [
    find_program('python3'), '-B', files('generate.py'), '@OUTDIR@', meson.project_version(),
    get_option('prefix') / docs_folder,
  ],
  install: true,
  install_dir: [
    get_option('mandir'), get_option('mandir'), data_folder / 'bash-completion/completions',
    get_option('zsh_completions') == '' ? data_folder / 'zsh/site-functions' : get_option('zsh_completions'),
    data_folder / 'fish/vendor_completions.d',
  ],
)

install_data('../../README.md', install_dir: docs_folder)
install_subdir('../../docs', install_dir: docs_folder)
install_subdir('../../examples', install_dir: docs_folder, exclude_files: 'meson.build')
