needs = [events_dep]
sources = files(
)
