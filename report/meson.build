needs = [perfdata_dep, dwarf_dep, buildid_cache_dep]
sources = files(
)
