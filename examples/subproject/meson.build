# Put spall-alloc at subprojects/spall-alloc, as a git submodule, a wrap file or a symbolic link. Then:
#   meson setup build && meson compile -C build && SPALL_ALLOC_RATE=1 build/words
# Add -Dspall-alloc:command=false for the library alone, which needs none of the command's dependencies.
project('words', 'c', default_options: ['buildtype=debugoptimized'])

# Uses an installed spall-alloc if pkg-config finds one. `method` stops meson from using the CMake package instead,
# for which it would set no run path.
spall_alloc = dependency('spall-alloc', method: 'pkg-config', fallback: ['spall-alloc', 'spall_alloc_dep'])

executable('words', 'words.c', c_args: '-finstrument-functions', dependencies: spall_alloc)
