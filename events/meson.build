needs = [code_dep, tracefs_dep, perfdata_dep, libcap, libbpf, threads]
sources = files(
  'builtin.c',
  'cgroup.c',
  'describe.c',
  'event.c',
  'heirs.c',
  'loads.c',
  'misses.c',
  'open.c',
  'parse.c',
  'privilege.c',
  'probed_files.c',
  'ring.c',
  'semaphores.c',
  'session.c',
  'signals.c',
  'site_condition.c',
  'tasks.c',
  'tracepoints.c',
  'watchdog.c',
  'workload.c',
)
subdir('bpf')
