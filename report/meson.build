needs = [tracefs_dep, perfdata_dep, dwarf_dep, buildid_cache_dep]
sources = files(
  'address_space.c',
  'annotation.c',
  'annotation_text.c',
  'binary.c',
  'call_graph.c',
  'call_tree.c',
  'distribution.c',
  'flame_graph.c',
  'header.c',
  'machine.c',
  'pairs.c',
  'profile.c',
  'replay.c',
  'script_fields.c',
  'script_line.c',
  'selection.c',
  'sort_key.c',
  'source_lines.c',
  'stack.c',
  'stubs.c',
  'symbol_sources.c',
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
