needs = [events_dep, buildid_cache_dep]
sources = files(
  'attributes.c',
  'build_ids.c',
  'existing.c',
  'hit_files.c',
  'hook.c',
  'hook_host.c',
  'live.c',
  'recorder.c',
  'rings.c',
  'sampler.c',
)
