needs = [glib]
sources = files(
  'error.c',
  'log.c',
  'similar.c',
  'text.c',
)
