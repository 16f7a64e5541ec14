needs = [capture_dep]
sources = files(
  'graph.c',
  'json.c',
  'paths.c',
  'printer.c',
  'text.c',
  'writer.c',
)
