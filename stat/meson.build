needs = [events_dep, cc.find_library('m')]
sources = files(
  'counter.c',
  'counts.c',
  'store.c',
  'summary.c',
)
