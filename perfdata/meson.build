needs = [base_dep, libtraceevent, libzstd]
sources = files(
  'encode.c',
  'host.c',
  'order.c',
  'output.c',
  'print_library.c',
  'print_plan.c',
  'record_layout.c',
  'record_stream.c',
  'recorded_events.c',
  'recording.c',
  'recording_info.c',
  'sample.c',
  'trace_field.c',
  'tracepoint.c',
  'value_names.c',
  'writer.c',
)
