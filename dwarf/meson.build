needs = [elf_dep, threads]
sources = files(
  'convention.c',
  'location.c',
  'type.c',
)
