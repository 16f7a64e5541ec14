# Each NAME.c is one GLib test program, built as test-NAME.
foreach name : [
  'base',
  'capture',
  'condition',
  'definition',
  'filter',
  'spec',
  'elf_names',
  'kallsyms',
  'origins',
  'predicate',
  'sdt_operand',
  'watch_history',
]
  test(name, executable('test-' + name, name + '.c', dependencies: cli_dep), protocol: 'tap')
endforeach
