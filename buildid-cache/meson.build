needs = [elf_dep]
sources = files(
)
