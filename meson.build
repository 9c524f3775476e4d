project(
  'spall-alloc', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  # On a Debian without dpkg-dev, meson would choose lib64, where pkg-config does not look.
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security',
  language: 'c',
)
if get_option('assertions')
  add_project_arguments('-DOS_HAS_ASSERTIONS=1', language: 'c')
endif
# Text is handled alike on every processor.
add_project_arguments('-fsigned-char', language: 'c')
system = host_machine.system()
cpu_family = host_machine.cpu_family()
if system + '-' + cpu_family not in ['linux-x86_64', 'linux-aarch64', 'windows-x86_64']
  error('spall-alloc runs only on Linux, on x86-64 and aarch64, and its library also on 64-bit Windows')
elif system == 'linux' and not compiler.has_header_symbol('dlfcn.h', '_dl_find_object', args: '-D_GNU_SOURCE')
  error('spall-alloc needs glibc 2.35 or later')
elif system == 'windows' and get_option('command')
  error('the command does not run on Windows: add -Dcommand=false, and read the captures on Linux or in WSL')
elif system == 'windows' and compiler.get_id() != 'gcc'
  # clang has no -ffixed-rbp.
  error('for Windows, spall-alloc itself must be built with gcc; the programs that it records need not be')
elif cpu_family == 'aarch64' and compiler.get_id() != 'gcc'
  # clang's __builtin_dwarf_cfa gives the frame pointer there.
  error('on aarch64, spall-alloc itself must be built with gcc; the programs that it records need not be')
endif

system_arguments = {
  # Lets the linker sort the library's variables.
  'linux': ['-fdata-sections'],
  # os/arch/cpu_x86_64.h reads the caller's rbp. The default code model would reach each variable through a pointer.
  'windows': ['-ffixed-rbp', '-mcmodel=small', '-D_WIN32_WINNT=0x0a00'],
}
add_project_arguments(system_arguments[system], language: 'c')

# A parent project's flags reach this one too, and a library that traced itself would never return from a hook.
if meson.is_subproject() and compiler.get_id() == 'gcc'
  add_project_arguments('-finstrument-functions-exclude-file-list=.c,.h', language: 'c')
elif '-finstrument-functions' in get_option('c_args')
  error('spall-alloc cannot be built with -finstrument-functions: give that flag to your own targets only')
endif

with_command = get_option('command')
if with_command
  glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
  math = compiler.find_library('m')
elif get_option('tests')
  error('the tests need the command')
endif
root = include_directories('.', 'include')
soversion = 0
library_folder = get_option('prefix') / get_option('libdir')
command_folder = get_option('prefix') / get_option('bindir')

# For code that enters other programs. Its fast paths rely on tail calls, so it is optimised in every build.
in_program = {
  'include_directories': root,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
  'override_options': ['optimization=2', 'b_lto=false', 'unity=off'],
}

foreach folder : ['os', 'format', 'settings', 'backtrace', 'runtime', 'alloc'] + (with_command ? ['tool'] : [])
  subdir(folder)
endforeach

link_arguments = {
  # Every segment and every page that is touched costs each process time, so code shares its segment with constants, and
  # sorting puts the small variables on one page.
  # Lazy binding would take KiBs of a fiber's stack, and exit handlers outlive a dlclose.
  'linux': [
    '-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    compiler.get_supported_link_arguments('-Wl,--sort-section=alignment', '-Wl,-z,noseparate-code'),
  ],
  'windows': ['-static-libgcc', '-lkernel32', '-lntdll', '-lsynchronization', meson.current_source_dir() / 'exports.def'],
}

# Both are made here, side by side, which is how they find each other in the build tree.
library = shared_library(
  'spall-alloc',
  link_whole: [alloc_library, runtime_library],
  link_with: [backtrace_library, settings_library, format_library, os_library],
  link_args: link_arguments[system],
  link_depends: ['exports.map', 'exports.def'],
  soversion: soversion,
  version: meson.project_version(),
  install: true,
)
if with_command
  command = executable('spall-alloc', link_whole: cli_library, install: true)
  meson.override_find_program('spall-alloc', command)
endif

# A program may call none of our functions, and we define all of jemalloc's that it calls. Under --as-needed the
# linker would drop the one or the other, so that stays off from here on.
keep_needed = system == 'linux' ? ['-Wl,--no-as-needed'] : []
# meson puts link_with ahead of link_args, so the library is named again.
spall_alloc_dep = declare_dependency(
  link_with: library,
  link_args: system == 'linux' ? [keep_needed, library.full_path()] : [],
  include_directories: 'include',
)
meson.override_dependency('spall-alloc', spall_alloc_dep)
if meson.is_subproject()
  subdir_done()
endif

install_headers('include/spall_alloc.h')
install_headers('include/spall_native_auto.h', subdir: 'spall-alloc')
# Under -static, mingw's linkers find an import library only by its full name.
import('pkgconfig').generate(
  name: 'spall-alloc',
  description: 'Traced calls and sampled allocations on one timeline',
  subdirs: ['.', 'spall-alloc'],
  libraries: ['-L${libdir}', keep_needed, system == 'windows' ? '-lspall-alloc.dll' : '-lspall-alloc']
    + (get_option('prefix') == '/usr' or system == 'windows' ? [] : ['-Wl,-rpath,${libdir}']),
)

subdir('packaging/cmake')
if with_command
  subdir('packaging/manual')
endif
subdir('examples')
if get_option('tests')
  subdir('tests')
endif
