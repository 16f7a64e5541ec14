needs = [capture_dep]
sources = files(
  'json.c',
  'paths.c',
  'printer.c',
  'text.c',
  'writer.c',
)
