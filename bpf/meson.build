needs = [probe_dep, libbpf]
user_headers = files(
  '../include/kp/filter.h',
  '../include/kp/filter_layout.h',
  '../include/kp/hook.h',
)
install_headers(user_headers, subdir: 'kp')

embedded = user_headers
if bpf_clang.found()
  embedded += custom_target(input: 'kernel/programs.c', output: 'programs.o', depfile: 'programs.d',
    command: [
      bpf_clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-D__TARGET_ARCH_' + bpf_arch,
      '-Wall', '-Wextra', '-Wno-unused-parameter', get_option('werror') ? ['-Werror'] : [],
      '-I', '@SOURCE_ROOT@', '-idirafter', libbpf.get_variable('includedir'),
      '-idirafter', meson.get_external_property('sys_root', '') + bpf_system_headers,
      '-fdebug-compilation-dir=.', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ])
endif

sources = []
sources += custom_target(input: embedded, output: 'embedded_files.c', capture: true,
  command: [embed, 'library_files', '@INPUT@'])
sources += files(
  'assembler.c',
  'attachments.c',
  'bind.c',
  'compiler.c',
  'configure.c',
  'follow.c',
  'generate.c',
  'kernel_offsets.c',
  'library.c',
  'link_sites.c',
  'links.c',
  'past_ftrace.c',
  'programs.c',
  'sites.c',
  'splice.c',
  'tallies.c',
  'user_filter.c',
  'watchers.c',
)
