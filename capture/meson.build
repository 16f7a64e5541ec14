needs = [bpf_dep, symbols_dep]
sources = files(
  'calls.c',
  'perf/attributes.c',
  'perf/existing.c',
  'perf/live.c',
  'perf/rings.c',
  'perf/sampler.c',
  'replay.c',
  'selection.c',
  'temporary.c',
  'temporary_guard.c',
  'traced_filter.c',
  'traced_plan.c',
  'traced_pushdown.c',
  'traced_reader.c',
  'traced_site.c',
  'traced_value.c',
)
