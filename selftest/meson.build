needs = [capture_dep, probe_dep, record_dep, json_c]

# With frame pointers for one unwinder and unwind tables for the other, in every kind of build.
cc.has_header('sys/sdt.h', required: true)
subject = custom_target(input: 'subject.c', output: 'subject', depend_files: 'subject.h',
  command: [
    cc.cmd_array(), '-D_GNU_SOURCE', '-O1', '-g', '-fno-omit-frame-pointer', '-Wl,--build-id',
    '-fdebug-prefix-map=@0@=.'.format(meson.project_build_root()), '-I', '@SOURCE_ROOT@',
    '@INPUT@', '-o', '@OUTPUT@',
  ])

sources = files(
  'bpf.c',
  'events.c',
  'kernel.c',
  'needs.c',
  'probes.c',
  'recording.c',
  'runner.c',
  'suites.c',
  'trial.c',
)
sources += custom_target(input: subject, output: 'subject_file.c', capture: true,
  command: [embed, 'selftest_files', '@INPUT@'])
