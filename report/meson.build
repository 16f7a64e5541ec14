needs = [capture_dep, tracefs_dep, perfdata_dep, dwarf_dep, buildid_cache_dep]
sources = files(
  'annotation.c',
  'annotation_text.c',
  'call_graph.c',
  'call_tree.c',
  'distribution.c',
  'flame_graph.c',
  'header.c',
  'packed_field.c',
  'pairs.c',
  'profile.c',
  'row_index.c',
  'row_run.c',
  'script_fields.c',
  'script_line.c',
  'sort_key.c',
  'spill.c',
  'stack_memo.c',
  'table.c',
)

# The texts that kp carries, so that it needs no installed files: EMBEDDED_CORE_PY and so on.
embedded = configuration_data()
foreach path : ['flame_graph.js', 'python/Core.py', 'python/Util.py',
                'python/perf_trace_context.py', 'python/runner.py']
  text = import('fs').read(path).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  embedded.set('EMBEDDED_' + path.split('/')[-1].underscorify().to_upper(), '"' + text + '"')
endforeach
configure_file(output: 'embedded.h', configuration: embedded)
