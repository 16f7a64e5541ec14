needs = [glib]
sources = files(
  'cpu_list.c',
  'errno_name.c',
  'error.c',
  'filter.c',
  'glob.c',
  'histogram.c',
  'lines.c',
  'log.c',
  'similar.c',
  'text.c',
)
