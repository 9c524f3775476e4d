cmocka = dependency('cmocka')
units = {
  'analysis': [],
  'die_walk': [],
  'estimate': ['../alloc/sampler.c', '../alloc/logarithm.c'],
  'file_system': [],
  'format': [],
  'function_names': [],
  'loader': [],
  'live': ['../alloc/live.c'],
  'priority_sampling': ['../tool/export/priority_sampling.c'],
  'sampler': ['../alloc/sampler.c', '../alloc/logarithm.c'],
  'settings': [],
  'stop': [],
  'unwind_tables': ['../backtrace/linux/cfi.c', '../backtrace/linux/eh_frame.c', '../backtrace/linux/rule_lookup.c'],
}
foreach name, sources : units
  unit = executable(
    'test_' + name, 'unit/test_@0@.c'.format(name), sources,
    link_with: name in ['live', 'loader'] ? os_library : export_library,
    dependencies: [cmocka, glib, math, dependency('threads'), dependency('libdw'), dependency('libelf')],
    include_directories: root,
  )
  test(name, unit, timeout: 120)
endforeach

# Without libFuzzer's main they are only compiled, which keeps them building and under the linter.
foreach name : ['image', 'settings', 'side_files', 'spall']
  build_target(
    'fuzz_' + name, 'fuzz/fuzz_@0@.c'.format(name), 'fuzz/scratch_capture.c',
    target_type: get_option('fuzz') ? 'executable' : 'static_library',
    c_args: '-DFIXTURE="@0@"'.format(meson.current_source_dir() / 'fixtures/version-2.capture'),
    link_args: get_option('fuzz') ? ['-fsanitize=fuzzer', '-Wl,--wrap=binary_open'] : [],
    link_with: export_library,
    dependencies: glib,
    include_directories: root,
  )
endforeach

alias_target('library', library)
