needs = [elf_dep, tracefs_dep, perfdata_dep]
sources = files(
)
