needs = [dwarf_dep, buildid_cache_dep, tracefs_dep, libbpf]
sources = files(
  'btf.c',
  'btf_type.c',
  'marker.c',
  'marker_argument.c',
  'marker_file.c',
  'spec.c',
  'spec_argument.c',
  'spec_format.c',
  'spec_marker.c',
  'spec_name.c',
  'spec_point.c',
  'spec_range.c',
  'spec_scan.c',
  'temporary.c',
)
