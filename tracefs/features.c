#include "tracefs/features.h"

#include <string.h>

#if defined(__x86_64__)
#define THIS_ARCH "x86_64"
#elif defined(__aarch64__)
#define THIS_ARCH "aarch64"
#else
#define THIS_ARCH NULL /* A 32-bit program may run on a 64-bit kernel. */
#endif

struct tracefs_features tracefs_features_parse(const char *readme)
{
	return (struct tracefs_features){
		.arch = THIS_ARCH,
		.hex_types = strstr(readme, "x8/16/32/64"),
		.ref_counter = strstr(readme, "ref_ctr_offset"),
		.user_memory = strstr(readme, "[u]<offset>"),
		.append = strstr(readme, "Create/append/"),
		.immediates = strstr(readme, "\\imm-value"),
		.symbol_type = strstr(readme, " symbol,"),
		.arrays = strstr(readme, "<array-size>"),
		.symstr = strstr(readme, "symstr"),
		.argument_numbers = strstr(readme, "$arg<N>"),
		.entry_arguments = strstr(readme, "kernel return probes support:"),
		.char_type = strstr(readme, " char,"),
		.path_types = strstr(readme, "%pd/%pD"),
		.btf_names = strstr(readme, "<argname>"),
		.current_task = strstr(readme, "$current"),
		.per_cpu = strstr(readme, "this_cpu_ptr("),
	};
}

struct tracefs_features tracefs_features_default(const char *arch)
{
	return (struct tracefs_features){
		.arch = arch,
		.hex_types = true,
		.ref_counter = true,
		.user_memory = true,
		.append = true,
		.immediates = true,
		.symbol_type = true,
		.arrays = true,
		.argument_numbers = true,
	};
}

struct tracefs_features tracefs_features_all(const char *arch)
{
	struct tracefs_features features = tracefs_features_default(arch);
	features.symstr = true;
	features.entry_arguments = true;
	features.char_type = true;
	features.path_types = true;
	features.btf_names = true;
	features.current_task = true;
	features.per_cpu = true;
	return features;
}
