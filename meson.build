project('kp', 'c',
  version: '0.2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wshadow', '-Wvla',
  '-Wno-missing-field-initializers',
  language: 'c')
# Each page of relocations, and of code that is never called, adds to the time of every start.
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,--gc-sections', '-Wl,-z,pack-relative-relocs'),
  language: 'c')
if get_option('fuzz')
  sanitizers = ['-fsanitize=fuzzer-no-link,address,undefined', '-fno-sanitize-recover=all']
  add_project_arguments(sanitizers, language: 'c')
  add_project_link_arguments(sanitizers, language: 'c')
endif

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
# Its tables for other processors take longer to load than a query takes. They stay in the archive,
# if there is one, when the two functions by which Capstone enters each are defined elsewhere.
capstone = dependency('capstone', static: true, include_type: 'system')
fewer_processors = []
foreach name : ['ARM', 'EVM', 'M680X', 'M68K', 'Mips', 'PPC', 'Sparc', 'SystemZ', 'TMS320C64x', 'XCore']
  fewer_processors += [f'-Wl,--defsym=@name@_global_init=X86_global_init',
    f'-Wl,--defsym=@name@_option=X86_option']
endforeach
if cc.links('#include <capstone.h>\nint main(void) { csh h; return cs_open(CS_ARCH_X86, 0, &h); }',
  args: fewer_processors, dependencies: capstone, name: 'Capstone with fewer processors')
  capstone = declare_dependency(link_args: fewer_processors, dependencies: capstone)
endif
json_c = dependency('json-c', include_type: 'system')
libbpf = dependency('libbpf', version: '>= 1.1', include_type: 'system')
libcap = dependency('libcap', include_type: 'system')
libdw = dependency('libdw', version: '>= 0.188', include_type: 'system')
libelf = dependency('libelf', include_type: 'system')
libiberty = cc.find_library('iberty',
  has_headers: cc.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h' : 'demangle.h')
liblzma = dependency('liblzma', include_type: 'system')
libtraceevent = dependency('libtraceevent', include_type: 'system')
libzstd = dependency('libzstd', include_type: 'system')
threads = dependency('threads')
zlib = dependency('zlib', include_type: 'system')
# Loaded on first use, so only its header is needed.
debuginfod_headers = dependency('libdebuginfod', required: get_option('debuginfod'),
  include_type: 'system').partial_dependency(compile_args: true, includes: true)
# The pages are written by a program that is built for the host.
scdoc = find_program('scdoc', required: get_option('man').require(meson.can_run_host_binaries(),
  error_message: 'man pages cannot be made in a cross build'))

# Compiles kp's BPF programs, which know the registers of these two processors.
bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
bpf_clang = find_program('clang', native: true, required: get_option('bpf').require(bpf_arch != '',
  error_message: 'the BPF programs need x86-64 or arm64'))
# Where Debian keeps <asm/types.h>; clang does not look there when it compiles for BPF.
bpf_system_headers = '/usr/include' / host_machine.cpu_family() + '-linux-gnu'

config = configuration_data()
config.set_quoted('KP_BPF_ARCH', bpf_arch)
config.set_quoted('KP_BPF_SYSTEM_HEADERS', bpf_system_headers)
config.set_quoted('KP_VERSION', meson.project_version())
config.set10('KP_DEBUGINFOD', debuginfod_headers.found())
# packaging/build-static compiles the files that name it once more, with a 1.
config.set10('KP_STATIC', false)

# For kp --version.
features = []
foreach name, found : {
  'bpf': bpf_clang.found(),
  'capstone': true,
  'debuginfod': debuginfod_headers.found(),
  'man': scdoc.found(),
}
  features += (found ? '+' : '-') + name
endforeach
config.set_quoted('KP_FEATURES', ' '.join(features))
configure_file(output: 'config.h', configuration: config)

# One static library a folder, lowest layer first. Each folder sets `sources` and `needs`, and may
# use the NAME_dep of the folders before it.
foreach folder : [
  'base',
  'elf', 'value',
  'tracefs', 'perfdata', 'code',
  'dwarf', 'buildid-cache', 'events',
  'symbols', 'probe',
  'bpf',
  'capture',
  'trace', 'record', 'stat', 'report',
  'selftest',
  'cli',
]
  subdir(folder)
  built = static_library('kp-' + folder, sources, dependencies: needs, include_directories: root,
    implicit_include_directories: false)
  set_variable(folder.underscorify() + '_dep',
    declare_dependency(link_with: built, dependencies: needs, include_directories: root))
endforeach

kp = executable('kp', 'cli/main.c', dependencies: cli_dep, install: true)

subdir('packaging')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
