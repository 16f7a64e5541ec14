/* kp buildid-list */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "buildid-cache/entry.h"
#include "capture/replay.h"
#include "cli/buildid/buildid.h"
#include "cli/command.h"
#include "cli/message.h"
#include "elf/kallsyms.h"
#include "elf/running_kernel.h"

enum {
	OPTION_INPUT,
	OPTION_HITS,
	OPTION_KERNEL,
	OPTION_KERNEL_MAPS,
	OPTION_JSON,
	OPTION_VERBOSE,
};

static const struct option_spec options[] = {
	{ OPTION_INPUT, 'i', "input", "FILE",
	  "A recording (default perf.data, - for stdin) or an ELF file" },
	{ OPTION_HITS, 'H', "with-hits", NULL, "Only the files that a sample fell in" },
	{ OPTION_KERNEL, 'k', "kernel", NULL, "The running kernel's build ID" },
	{ OPTION_KERNEL_MAPS, 'm', "kernel-maps", NULL,
	  "The running kernel and its modules, with their addresses" },
	{ OPTION_JSON, 0, "json", NULL, "Print JSON" },
	{ OPTION_VERBOSE, 'v', "verbose", NULL, "Say what is being read" },
	{ 0 },
};

/* Prints a line, or with @builds adds an object to that array and returns it. */
static json_object *show(json_object *builds, const char *build_id, const char *name, bool named)
{
	if (!builds) {
		buildid_print(build_id, named ? name : NULL);
		return NULL;
	}
	json_object *build = json_append_object(builds);
	json_set_text(build, "build_id", build_id);
	json_set_text(build, "path", name);
	return build;
}

static void show_map(json_object *builds, const char *build_id, const char *name, uint64_t start,
		     uint64_t end)
{
	g_autofree char *line = g_strdup_printf("%16" PRIx64 " %16" PRIx64 " %s", start, end, name);
	json_object *build = show(builds, build_id, builds ? name : line, true);
	if (build) {
		json_set_address(build, "start", start);
		json_set_address(build, "end", end);
	}
}

static bool list_kernel(json_object *builds, bool maps, GError **error)
{
	g_autofree char *build_id = running_kernel_build_id(NULL);
	if (!build_id)
		return error_set(error, ERROR_NOT_FOUND,
				 "there is no build ID in /sys/kernel/notes");
	if (!maps) {
		show(builds, build_id, ENTRY_KERNEL, false);
		return true;
	}
	uint64_t start = 0;
	uint64_t end = 0;
	g_autoptr(GArray) modules = running_kernel_modules(error);
	if (!modules || !kallsyms_find_start(KALLSYMS_PATH, &start, error) ||
	    !kallsyms_find(KALLSYMS_PATH, "_etext", &end, error))
		return false;
	show_map(builds, build_id, ENTRY_KERNEL, start, end);
	for (guint i = 0; i < modules->len; i++) {
		const struct loaded_module *module =
			&g_array_index(modules, struct loaded_module, i);
		g_autofree char *own = running_kernel_build_id(module->name);
		g_autofree char *name = g_strdup_printf("[%s]", module->name);
		if (own)
			show_map(builds, own, name, module->address,
				 module->address + module->size);
	}
	return true;
}

static bool list_hits(json_object *builds, recording *input, GError **error)
{
	struct replay_options plain = { .symbols.warn = message_warning };
	g_autoptr(replay) source = replay_new(input, &plain, error);
	if (!source)
		return false;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (const struct hit *hit; (hit = replay_next(source));) {
		if (hit->kind != HIT_SAMPLE)
			continue;
		bool in_kernel = (hit->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				 PERF_RECORD_MISC_KERNEL;
		const struct mapping *mapping = machine_mapping(
			replay_machine(source), in_kernel ? NULL : hit->thread, hit->sample.ip);
		struct binary *binary = mapping ? mapping->binary : NULL;
		if (binary && binary->build_id && g_hash_table_add(seen, binary))
			show(builds, binary->build_id, binary->path, true);
	}
	return recording_check(replay_recording(source), error);
}

static bool list_file(json_object *builds, const char *path, bool hits_only, GError **error)
{
	log_verbose("Reading %s", path);
	bool regular = g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_equal(path, "-");
	g_autoptr(elf_file) file = regular ? elf_file_open(path, NULL) : NULL;
	if (file && hits_only)
		return error_set(error, ERROR_USAGE, "-H needs a recording, and %s is none", path);
	if (file && !elf_file_build_id(file))
		return error_set(error, ERROR_NOT_FOUND, "%s has no build ID", path);
	if (file) {
		show(builds, elf_file_build_id(file), path, false);
		return true;
	}
	g_autoptr(recording) input = recording_open(path, error);
	if (!input)
		return false;
	if (hits_only)
		return list_hits(builds, g_steal_pointer(&input), error);
	g_autoptr(GArray) files = buildid_recorded_files(input);
	for (guint i = 0; i < files->len; i++) {
		const struct recorded_file *one = &g_array_index(files, struct recorded_file, i);
		show(builds, one->build_id, one->name, true);
	}
	return recording_check(input, error);
}

static int run(const struct arguments *arguments, GError **error)
{
	const char *path = NULL;
	bool given[OPTION_VERBOSE + 1] = { 0 };
	for (guint i = 0; i < arguments->options->len; i++) {
		struct given_option option =
			g_array_index(arguments->options, struct given_option, i);
		given[option.key] = true;
		path = option.key == OPTION_INPUT ? option.value : path;
	}
	log_verbosity = given[OPTION_VERBOSE];
	bool kernel = given[OPTION_KERNEL] || given[OPTION_KERNEL_MAPS];
	if (arguments->words->len) {
		error_set(error, ERROR_USAGE, "name the file with -i: -i %s",
			  (const char *)arguments->words->pdata[0]);
		return EXIT_USAGE;
	}
	if (kernel && (path || given[OPTION_HITS])) {
		error_set(error, ERROR_USAGE,
			  "-k and -m show the running kernel, and take no -i or -H");
		return EXIT_USAGE;
	}
	g_autoptr(json_object) document = json_object_new_object();
	json_object *builds = given[OPTION_JSON] ? json_set_array(document, "builds") : NULL;
	bool ok = kernel ? list_kernel(builds, given[OPTION_KERNEL_MAPS], error)
			 : list_file(builds, path ? path : "perf.data", given[OPTION_HITS], error);
	if (builds && (ok || json_object_array_length(builds)))
		json_print(document);
	return ok ? EXIT_OK : EXIT_FAILED;
}

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "List the build IDs of a recording, a file or the running kernel",
	.usage = "[-i FILE] [-H]\n-k | -m",
	.examples =
		"kp buildid-list -i perf.data -H\nkp buildid-list -i /usr/bin/python3\nkp buildid-list -k",
	.options = options,
	.run = run,
};
