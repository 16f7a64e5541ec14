needs = [dwarf_dep, buildid_cache_dep, tracefs_dep]
sources = files(
)
