needs = [capture_dep]
sources = files(
  'json.c',
  'printer.c',
  'text.c',
)
