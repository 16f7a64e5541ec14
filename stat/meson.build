needs = [capture_dep, events_dep]
sources = files(
  'counter.c',
  'counts.c',
  'groups.c',
  'replay.c',
  'store.c',
  'summary.c',
)
