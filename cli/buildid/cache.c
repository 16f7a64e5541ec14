/* kp buildid-cache */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "buildid-cache/debuginfod.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/inventory.h"
#include "buildid-cache/root.h"
#include "buildid-cache/store.h"
#include "cli/buildid/buildid.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/surroundings.h"
#include "elf/running_kernel.h"

enum {
	OPTION_ADD,
	OPTION_UPDATE,
	OPTION_REMOVE,
	OPTION_PURGE,
	OPTION_PURGE_ALL,
	OPTION_MISSING,
	OPTION_LIST,
	OPTION_SIZES,
	OPTION_JSON,
	OPTION_PRUNE_SIZE,
	OPTION_PRUNE_AGE,
	OPTION_DRY_RUN,
	OPTION_TARGET_NS,
	OPTION_DEBUGINFOD,
	OPTION_VERBOSE,
	OPTION_COUNT
};

static const struct option_spec options[] = {
	{ OPTION_ADD, 'a', "add", "FILE,...",
	  "Keep these files, or those of a recording, and note their markers" },
	{ OPTION_UPDATE, 'u', "update", "FILE,...", "Copy them in again; saved probes stay" },
	{ OPTION_REMOVE, 'r', "remove", "FILE,...",
	  "Remove the build that each file is, or a build ID" },
	{ OPTION_PURGE, 'p', "purge", "FILE,...",
	  "Remove every build that was added from each path" },
	{ OPTION_PURGE_ALL, 'P', "purge-all", NULL, "Remove everything, saved probes too" },
	{ OPTION_MISSING, 'M', "missing", "FILE",
	  "List the builds of a recording that the cache lacks" },
	{ OPTION_LIST, 'l', "list", NULL, "List the entries" },
	{ OPTION_SIZES, 0, "sizes", NULL, "List them, and the indexes, with size and last use" },
	{ OPTION_JSON, 0, "json", NULL, "List all of that as JSON" },
	{ OPTION_PRUNE_SIZE, 0, "prune-size", "SIZE",
	  "Drop the least recently used builds, down to SIZE (500M, 2G)" },
	{ OPTION_PRUNE_AGE, 0, "prune-age", "AGE",
	  "Drop the builds not used for AGE (12h, 30d, 8w)" },
	{ OPTION_DRY_RUN, 'n', "dry-run", NULL, "Only say what removing or pruning would drop" },
	{ OPTION_TARGET_NS, 0, "target-ns", "PID",
	  "Look for the files in the mount namespace of this process" },
	{ OPTION_DEBUGINFOD, 0, "debuginfod", "URLS",
	  "Fetch debug files from these servers, not DEBUGINFOD_URLS", OPTION_VALUE_OPTIONAL },
	{ OPTION_VERBOSE, 'v', "verbose", NULL, "Name each file that is added or removed" },
	{ 0 },
};

struct request {
	const struct arguments *arguments;
	bool given[OPTION_COUNT];
	struct search search;
	struct prune_limits limits;
	const char *recording; /* For -M. */
};

static bool add_image(const image *found, bool refresh, GError **error)
{
	if (!entry_add_image(found, refresh, error))
		return false;
	log_verbose("%s %s %s", refresh ? "Updated" : "Added", found->build_id, found->path);
	return true;
}

static bool add_recorded_file(const struct request *request, const struct recorded_file *file,
			      bool refresh, GError **error)
{
	if (g_str_equal(file->name, ENTRY_VDSO)) {
		g_autofree char *own = entry_add_vdso(error);
		return own && (g_str_equal(own, file->build_id) ||
			       error_set(error, ERROR_NOT_FOUND, "the vDSO is another kernel's"));
	}
	g_autofree char *running = running_kernel_build_id(NULL);
	if (g_str_equal(file->name, ENTRY_KERNEL) && !g_strcmp0(running, file->build_id))
		return entry_add_kallsyms(error);
	g_autofree char *path =
		request->search.target_pid && !file->is_kernel
			? g_strdup_printf("/proc/%d/root%s", request->search.target_pid, file->name)
			: g_strdup(file->name);
	g_autoptr(image) found = image_find_build(&request->search, path, file->build_id, error);
	return found && add_image(found, refresh, error);
}

static bool add_recording(const struct request *request, recording *input, bool refresh,
			  GError **error)
{
	g_autoptr(GArray) files = buildid_recorded_files(input);
	unsigned failed = 0;
	for (guint i = 0; i < files->len; i++) {
		const struct recorded_file *file = &g_array_index(files, struct recorded_file, i);
		g_autoptr(GError) failure = NULL;
		if ((!refresh && entry_has_build(file->build_id)) ||
		    add_recorded_file(request, file, refresh, &failure))
			continue;
		message_warning("%.*s", (int)strcspn(failure->message, "\n"), failure->message);
		failed++;
	}
	if (failed)
		return error_set(error, ERROR_NOT_FOUND, "%u of the %u files of %s were not added",
				 failed, files->len, recording_name(input));
	return recording_check(input, error);
}

static image *open_named(const struct search *search, const char *name, GError **error)
{
	g_autoptr(GError) failure = NULL;
	image *found = image_find_program(search, name, &failure);
	if (!found && strstr(name, ".ko"))
		return image_find_module(search, name, error);
	if (!found)
		g_propagate_error(error, g_steal_pointer(&failure));
	return found;
}

static bool add(const struct request *request, const char *name, bool refresh, GError **error)
{
	g_autoptr(recording) input =
		g_file_test(name, G_FILE_TEST_IS_REGULAR) ? recording_open(name, NULL) : NULL;
	if (input)
		return add_recording(request, input, refresh, error);
	g_autoptr(image) found = open_named(&request->search, name, error);
	if (found && !found->code)
		return error_set(error, ERROR_NOT_FOUND, "cannot find the file of %s", name);
	return found && add_image(found, refresh, error);
}

static bool drop(const struct request *request, const struct cached_build *build, bool pruning,
		 GError **error)
{
	const char *name = build->origin ? build->origin : "(index)";
	bool saved = cached_build_has_saved_probes(build);
	if (request->given[OPTION_DRY_RUN]) {
		buildid_print(build->build_id, name);
		return true;
	}
	if (!cached_build_remove(build, pruning, error))
		return false;
	if (saved && !pruning)
		message_info("Removed %s %s, with its saved probes", build->build_id, name);
	else
		log_verbose("Removed %s %s", build->build_id, name);
	return true;
}

/* Removes the builds with @build_id or from @origin, or without either all. */
static bool drop_matching(const struct request *request, const char *build_id, const char *origin,
			  const char *typed, GError **error)
{
	g_autoptr(GPtrArray) builds = inventory_read(error);
	bool any = !typed;
	for (guint i = 0; builds && i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		if (typed && g_strcmp0(build->build_id, build_id) &&
		    !(origin && !g_strcmp0(build->origin, origin)))
			continue;
		any = true;
		if (!drop(request, build, false, error))
			return false;
	}
	if (builds && !any)
		message_info("%s is not in the cache", typed);
	return builds;
}

static bool remove_named(const struct request *request, const char *name, GError **error)
{
	if (build_id_is_valid(name) && !g_file_test(name, G_FILE_TEST_EXISTS))
		return drop_matching(request, name, NULL, name, error);
	struct search local = request->search;
	local.local_only = true;
	g_autoptr(image) found = open_named(&local, name, error);
	if (!found)
		return error_hint(error, "For a file that is gone, use -p, or give its build ID.");
	return drop_matching(request, found->build_id, NULL, name, error);
}

static bool purge_named(const struct request *request, const char *name, GError **error)
{
	struct search local = request->search;
	local.local_only = true;
	g_autoptr(image) found = open_named(&local, name, NULL);
	if (found)
		return drop_matching(request, found->build_id, found->path, name, error);
	g_autofree char *root = root_of_process_path(name);
	g_autofree char *path = g_canonicalize_filename(name + (root ? strlen(root) : 0), NULL);
	return drop_matching(request, NULL, *name == '[' ? name : path, name, error);
}

static bool prune(const struct request *request, GError **error)
{
	g_autoptr(GPtrArray) builds = inventory_read(error);
	if (!builds)
		return false;
	g_autoptr(GPtrArray) chosen = inventory_choose_pruned(builds, request->limits);
	uint64_t bytes = 0;
	for (guint i = 0; i < chosen->len; i++) {
		const struct cached_build *build = chosen->pdata[i];
		if (!drop(request, build, true, error))
			return false;
		bytes += build->file_bytes + build->derived_bytes;
	}
	g_autofree char *size = buildid_format_size(bytes);
	message_info("%s %u build%s, %s", request->given[OPTION_DRY_RUN] ? "Would prune" : "Pruned",
		     chosen->len, text_plural(chosen->len), size);
	return true;
}

static bool act_on(const struct request *request, int key, const char *name, GError **error)
{
	if (key == OPTION_REMOVE)
		return remove_named(request, name, error);
	if (key == OPTION_PURGE)
		return purge_named(request, name, error);
	return add(request, name, key == OPTION_UPDATE, error);
}

/* One bad file does not hold up the others; the last failure is left in @error. */
static void act_on_lists(const struct request *request, GError **error)
{
	const GArray *given = request->arguments->options;
	for (guint i = 0; i < given->len; i++) {
		struct given_option option = g_array_index(given, struct given_option, i);
		if (option.key > OPTION_PURGE)
			continue;
		bool whole = g_file_test(option.value, G_FILE_TEST_EXISTS);
		g_auto(GStrv) names = g_strsplit(option.value, ",", whole ? 1 : -1);
		for (char **name = names; *name; name++) {
			g_autoptr(GError) failure = NULL;
			if (!**name || act_on(request, option.key, *name, &failure))
				continue;
			if (*error)
				message_error("buildid-cache", *error);
			g_clear_error(error);
			g_propagate_error(error, g_steal_pointer(&failure));
		}
	}
}

static bool change(const struct request *request, bool removes, GError **error)
{
	const bool *given = request->given;
	bool locks =
		removes && !given[OPTION_DRY_RUN] && g_file_test(store_root(), G_FILE_TEST_IS_DIR);
	g_autoptr(store_lock) lock = locks ? store_lock_take(error) : NULL;
	if (locks && !lock)
		return false;
	if (given[OPTION_PURGE_ALL] && !drop_matching(request, NULL, NULL, NULL, error))
		return false;
	act_on_lists(request, error);
	if (!*error && (given[OPTION_PRUNE_SIZE] || given[OPTION_PRUNE_AGE]))
		prune(request, error);
	if (lock)
		inventory_mend_links(*error ? NULL : error);
	return !*error;
}

static bool list_missing(const char *path, GError **error)
{
	g_autoptr(recording) input = recording_open(path, error);
	if (!input)
		return false;
	g_autoptr(GArray) files = buildid_recorded_files(input);
	for (guint i = 0; i < files->len; i++) {
		const struct recorded_file *file = &g_array_index(files, struct recorded_file, i);
		if (!entry_has_build(file->build_id))
			buildid_print(file->build_id, file->name);
	}
	return recording_check(input, error);
}

/* A whole number and one of @units, which stand for @factors. */
static bool parse_amount(const char *text, const char *units, const uint64_t *factors,
			 uint64_t *amount)
{
	size_t digits = strspn(text, "0123456789");
	g_autofree char *number = g_strndup(text, digits);
	const char *unit = text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;
	guint64 count = 0;
	if (!g_ascii_string_to_unsigned(number, 10, 0, G_MAXUINT32, &count, NULL))
		return false;
	*amount = 0;
	return unit ? !__builtin_mul_overflow(count, factors[unit - units], amount)
		    : !count && !text[digits];
}

static bool take_option(struct request *request, struct given_option option, GError **error)
{
	static const uint64_t sizes[] = { 1, 1 << 10, 1 << 10, 1 << 20, 1 << 30, 1ULL << 40 };
	static const uint64_t ages[] = { 1, 60, 3600, 86400, 7 * 86400 };
	guint64 pid = 0;
	request->given[option.key] = true;
	switch (option.key) {
	case OPTION_MISSING:
		request->recording = option.value;
		return true;
	case OPTION_PRUNE_SIZE:
		return parse_amount(option.value, "BkKMGT", sizes, &request->limits.bytes) ||
		       error_set(error, ERROR_USAGE,
				 "--prune-size takes a whole number and B, K, M, G or T, not '%s'",
				 option.value);
	case OPTION_PRUNE_AGE:
		return parse_amount(option.value, "smhdw", ages, &request->limits.seconds) ||
		       error_set(error, ERROR_USAGE,
				 "--prune-age takes a whole number and s, m, h, d or w, not '%s'",
				 option.value);
	case OPTION_TARGET_NS:
		if (!option_number("--target-ns", option.value, 1, G_MAXINT, &pid, error))
			return false;
		request->search.target_pid = (pid_t)pid;
		return true;
	case OPTION_DEBUGINFOD:
		if (option.value)
			g_setenv("DEBUGINFOD_URLS", option.value, TRUE);
		return fetch_is_enabled() ||
		       error_set(error, ERROR_USAGE,
				 "--debuginfod needs URLs, as DEBUGINFOD_URLS is not set");
	case OPTION_VERBOSE:
		log_verbosity++;
		return true;
	default:
		return option.key > OPTION_PURGE || option.value[strspn(option.value, ",")] ||
		       error_set(error, ERROR_USAGE, "--%s needs a file", options[option.key].name);
	}
}

static bool carry_out(const struct request *request, GError **error)
{
	const bool *given = request->given;
	bool adds = given[OPTION_ADD] || given[OPTION_UPDATE];
	bool removes = given[OPTION_REMOVE] || given[OPTION_PURGE] || given[OPTION_PURGE_ALL] ||
		       given[OPTION_PRUNE_SIZE] || given[OPTION_PRUNE_AGE];
	bool lists = given[OPTION_LIST] || given[OPTION_SIZES] || given[OPTION_JSON];
	if (request->arguments->words->len) {
		error_set(error, ERROR_USAGE, "'%s' belongs to no option",
			  (const char *)request->arguments->words->pdata[0]);
		return error_hint(error, "Join several files with commas: -a FILE,FILE");
	}
	if (!adds && !removes && !lists && !request->recording) {
		error_set(error, ERROR_USAGE, "say what to do, such as -a FILE, -l or --sizes");
		return error_hint(error, "See: kp buildid-cache --help");
	}
	if (given[OPTION_DRY_RUN] && (adds || !removes))
		return error_set(error, ERROR_USAGE, "-n goes only with removing and pruning");
	if (lists && (request->recording || given[OPTION_DRY_RUN]))
		return error_set(error, ERROR_USAGE,
				 "-M and -n print lists of their own; give them alone");

	if (given[OPTION_TARGET_NS] && !adds && !given[OPTION_REMOVE] && !given[OPTION_PURGE] &&
	    !request->recording)
		message_warning("--target-ns is not used, as no file is named.");

	surroundings_check();
	if (!change(request, removes, error))
		return false;
	if (request->recording)
		return list_missing(request->recording, error);
	return !lists || buildid_list_cache(given[OPTION_JSON]	  ? BUILDID_LIST_JSON
					    : given[OPTION_SIZES] ? BUILDID_LIST_SIZES
								  : BUILDID_LIST_NAMES,
					    error);
}

static int run(const struct arguments *arguments, GError **error)
{
	struct request request = { .arguments = arguments, .limits = { UINT64_MAX, UINT64_MAX } };
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(&request,
				 g_array_index(arguments->options, struct given_option, i), error))
			return EXIT_USAGE;
	return carry_out(&request, error) ? EXIT_OK : EXIT_FAILED;
}

const struct command buildid_cache_command = {
	.name = "buildid-cache",
	.summary = "Add to, list and prune the build-id cache",
	.description =
		"The cache, which kp shares with perf, holds copies of recorded programs, their "
		"SDT markers, saved probes and kp's indexes, each under its build ID. Pruning "
		"never drops a saved probe; removing does.",
	.usage =
		"-a|-u|-r|-p FILE,...\n-l [--sizes | --json]\n-M FILE\n-P | --prune-size SIZE | --prune-age AGE",
	.examples = "kp buildid-cache -a /usr/bin/python3\n"
		    "kp buildid-cache --sizes\n"
		    "kp buildid-cache --prune-age 30d --prune-size 2G",
	.options = options,
	.run = run,
};
