needs = [capture_dep, events_dep, cc.find_library('m')]
sources = files(
  'counter.c',
  'counts.c',
  'groups.c',
  'replay.c',
  'store.c',
  'summary.c',
)
