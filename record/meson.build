needs = [capture_dep, events_dep, buildid_cache_dep]
sources = files(
  'build_ids.c',
  'hit_files.c',
  'hook.c',
  'hook_host.c',
  'recorder.c',
)
