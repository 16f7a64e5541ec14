# Each NAME.c is one GLib test program, built as test-NAME.
foreach name : [
  'base',
  'definition',
  'filter',
  'spec',
]
  test(name, executable('test-' + name, name + '.c', dependencies: cli_dep), protocol: 'tap')
endforeach
