needs = [elf_dep, threads]
sources = files(
)
