needs = [capture_dep]
sources = files(
  'graph.c',
  'json.c',
  'printer.c',
  'text.c',
)
