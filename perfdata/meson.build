needs = [base_dep]
sources = files(
)
