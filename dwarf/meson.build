needs = [elf_dep, threads]
sources = files(
  'abbrev.c',
  'convention.c',
  'die.c',
  'file_table.c',
  'form.c',
  'line_table.c',
  'lists.c',
  'location.c',
  'sections.c',
  'type.c',
  'unit.c',
)
