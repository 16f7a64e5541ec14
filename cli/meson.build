needs = [probe_dep, record_dep, stat_dep, report_dep, json_c]
sources = files(
  'command.c',
  'commands.c',
  'help.c',
  'json.c',
  'message.c',
  'options.c',
  'perf_names.c',
  'terminal.c',
)
