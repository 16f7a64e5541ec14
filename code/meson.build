needs = [elf_dep]
sources = files(
  'condition.c',
  'effects.c',
  'exits.c',
  'fragment.c',
  'functions.c',
  'graph.c',
  'graph_build.c',
  'jump_table.c',
  'origins.c',
  'references.c',
)
