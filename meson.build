project(
  'spall-alloc', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security',
  language: 'c',
)
if not compiler.has_header_symbol('dlfcn.h', '_dl_find_object', args: '-D_GNU_SOURCE')
  error('spall-alloc needs glibc 2.35 or later')
endif
cpu_family = host_machine.cpu_family()
if host_machine.system() != 'linux' or cpu_family not in ['x86_64', 'aarch64']
  error('spall-alloc runs only on Linux, on x86-64 and aarch64')
elif cpu_family == 'aarch64' and compiler.get_id() != 'gcc'
  # clang's __builtin_dwarf_cfa gives the frame pointer there.
  error('on aarch64, spall-alloc itself must be built with gcc; the programs that it records need not be')
endif

glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
math = compiler.find_library('m')
root = include_directories('.', 'include')
soversion = 0
library_folder = get_option('prefix') / get_option('libdir')
command_folder = get_option('prefix') / get_option('bindir')

# For code that enters other programs. Its fast paths rely on tail calls, so it is optimised in every build.
in_program = {
  'include_directories': root,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
  'override_options': ['optimization=2'],
}

foreach folder : ['os', 'format', 'settings', 'backtrace', 'runtime', 'alloc', 'types', 'analysis', 'viewer', 'cli']
  subdir(folder)
endforeach

# Both are made here, side by side, which is how they find each other in the build tree.
# Lazy binding would take KiBs of a fiber's stack, and exit handlers outlive a dlclose.
library = shared_library(
  'spall-alloc',
  link_whole: [alloc_library, runtime_library],
  link_with: [unwind_library, settings_library, format_library, os_library],
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  soversion: soversion,
  version: meson.project_version(),
  install: true,
)
command = executable('spall-alloc', link_whole: cli_library, install: true)

install_headers('include/spall_alloc.h')
install_headers('include/spall_native_auto.h', subdir: 'spall-alloc')

# A program may call none of our functions, and we define all of jemalloc's that it calls. Under --as-needed the
# linker would drop the one or the other, so that stays off from here on.
import('pkgconfig').generate(
  name: 'spall-alloc',
  description: 'Traced calls and sampled allocations on one timeline',
  subdirs: ['.', 'spall-alloc'],
  libraries: ['-L${libdir}', '-Wl,--no-as-needed', '-lspall-alloc']
    + (get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']),
)

subdir('examples')
if get_option('tests')
  subdir('tests')
endif
