needs = [elf_dep]
sources = files(
  'condition.c',
  'effects.c',
  'exits.c',
  'fragment.c',
  'functions.c',
  'graph.c',
  'jump_table.c',
  'references.c',
)
