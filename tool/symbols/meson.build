symbols_library = static_library(
  'symbols',
  'binary.c', 'debug_info.c', 'demangle.c', 'intern.c', 'ranges.c', 'symbol_table.c',
  'definitions.c', 'short_names.c', 'die_walk.c', 'sources.c', 'string_pair.c', 'zlib_sections.c',
  'debuginfod.c', 'elf_file.c', 'file_search.c', 'search_path.c', 'unread_dwarf.c', 'zstd_sections.c',
  'dwarf_names.c', 'dwarf_scopes.c', 'dwarf_spelling.c', 'function_pattern.c', 'name_syntax.c', 'symbol_names.c',
  'pe/elf_view.c', 'pe/pe_binary.c', 'pe/pe_file.c', 'pe/pe_search.c', 'pe/pe_symbols.c', 'pe/pe_tables.c',
  'pe/linux/llvm_tool.c', 'pe/pdb.c', 'pe/pdb_file.c', 'pe/pdb_stub.c', 'pe/windows_modules.c', 'pe/windows_path.c',
  link_with: [os_library, settings_library],
  dependencies: [glib, dependency('libdw'), dependency('libelf'), dependency('zlib'), compiler.find_library('iberty')],
  include_directories: root,
)
