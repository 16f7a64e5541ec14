needs = [events_dep, buildid_cache_dep]
sources = files(
)
