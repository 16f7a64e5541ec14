needs = [glib]
sources = files(
  'cpu_list.c',
  'error.c',
  'filter.c',
  'glob.c',
  'histogram.c',
  'lines.c',
  'log.c',
  'similar.c',
  'text.c',
)
