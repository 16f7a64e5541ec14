needs = [glib]
sources = files(
  'cpu_list.c',
  'error.c',
  'histogram.c',
  'log.c',
  'similar.c',
  'text.c',
)
