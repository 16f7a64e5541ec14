# Programs that print what one layer finds, for the pytest tests to compare with other tools.
executable('elf-dump', 'elf_dump.c', dependencies: elf_dep)
executable('line-plans', 'line_plans.c', dependencies: cli_dep)
executable('return-plans', 'return_plans.c', dependencies: cli_dep)
executable('typed-event', 'typed_event.c', dependencies: perfdata_dep)
executable('value-plans', 'value_plans.c', dependencies: cli_dep)
