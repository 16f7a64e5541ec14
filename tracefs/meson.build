needs = [base_dep, libcap]
sources = files(
)
