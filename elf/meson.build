needs = [base_dep, libelf, libdw, libzstd]
sources = files(
)
