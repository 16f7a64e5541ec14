needs = [glib, json_c]
sources = files(
  'cpu_list.c',
  'embedded.c',
  'errno_name.c',
  'error.c',
  'filter.c',
  'glob.c',
  'histogram.c',
  'json.c',
  'lines.c',
  'log.c',
  'scratch.c',
  'similar.c',
  'sort.c',
  'text.c',
)
embed = find_program('embed')
