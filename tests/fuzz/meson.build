# Each NAME.c is built as fuzz-NAME: a libFuzzer target with -Dfuzz=true, else a program that
# replays the files named on its command line.
if get_option('fuzz')
  driver = declare_dependency(link_args: '-fsanitize=fuzzer')
else
  driver = declare_dependency(
    link_whole: static_library('replay', 'replay.c', dependencies: base_dep))
endif

foreach name : [
  'cpu_list',
  'events',
  'trace_filter',
  'definition',
  'dwarf',
  'index',
  'exported_probes',
  'saved_probes',
  'filter',
  'spec',
  'qualified_name',
  'sdt',
  'recording',
  'system_files',
  'time_span',
]
  executable('fuzz-' + name, name + '.c', dependencies: [cli_dep, driver],
    c_args: '-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'))
endforeach
