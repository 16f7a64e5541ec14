needs = [code_dep, tracefs_dep, perfdata_dep, libcap, libbpf]
sources = files(
  'builtin.c',
  'cgroup.c',
  'describe.c',
  'event.c',
  'heirs.c',
  'misses.c',
  'open.c',
  'parse.c',
  'privilege.c',
  'ring.c',
  'session.c',
  'signals.c',
  'tasks.c',
  'tracepoints.c',
  'workload.c',
)
subdir('bpf')
