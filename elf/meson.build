needs = [base_dep, libelf, libdw, libzstd, liblzma, zlib]
sources = files(
  'arch.c',
  'arch_arm64.c',
  'arch_i386.c',
  'arch_x86_64.c',
  'file.c',
  'inflate.c',
  'relocate.c',
  'symbols.c',
)
