needs = [elf_dep]
sources = files(
  'condition.c',
  'graph.c',
  'jump_table.c',
)
