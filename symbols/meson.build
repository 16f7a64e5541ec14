needs = [dwarf_dep, buildid_cache_dep, perfdata_dep]
sources = files(
  'address_space.c',
  'binary.c',
  'machine.c',
  'module_layout.c',
  'source_lines.c',
  'stack.c',
  'stubs.c',
  'symbol_sources.c',
)
