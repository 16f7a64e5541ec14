#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/terminal.h"
#include "events/builtin.h"
#include "events/open.h"
#include "events/privilege.h"
#include "probe/resolve/marker_file.h"
#include "tracefs/events.h"

enum kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_TOOL,
	KIND_CACHE,
	KIND_TRACEPOINT,
	KIND_MARKER,
	KIND_COUNT,
};

static const struct {
	const char *key; /* In JSON. */
	const char *description;
	const char *words[3]; /* That ask for it. */
} kinds[KIND_COUNT] = {
	{ "hardware", "Hardware event", { "hw", "hardware" } },
	{ "software", "Software event", { "sw", "software" } },
	{ "tool", "Tool event", { "sw", "software" } },
	{ "cache", "Hardware cache event", { "cache", "hwcache" } },
	{ "tracepoint", "Tracepoint event", { "tracepoint" } },
	{ "sdt", "SDT event", { "sdt" } },
};

enum key {
	KEY_JSON,
	KEY_NAMES,
};

static const struct option_spec options[] = {
	{ KEY_JSON, 'j', "json", NULL, "Print JSON" },
	{ KEY_NAMES, 0, "raw-dump", NULL, "Print only the names, on one line" },
	{ 0 },
};

struct listing {
	json_object *events; /* With --json. */
	bool names_only;
	const char *pattern; /* NULL for all. */
	guint count;
};

static bool is_wanted(const struct listing *listing, const char *name, const char *alias)
{
	return !listing->pattern || glob_match(listing->pattern, name) ||
	       (alias && glob_match(listing->pattern, alias));
}

static json_object *add(struct listing *listing, enum kind kind, const char *name,
			const char *alias)
{
	listing->count++;
	if (listing->events) {
		json_object *entry = json_append_object(listing->events);
		json_set_text(entry, "name", name);
		json_set_text(entry, "alias", alias);
		json_set_text(entry, "kind", kinds[kind].key);
		return entry;
	}
	g_autofree char *both = alias && !listing->names_only
					? g_strconcat(name, " OR ", alias, NULL)
					: g_strdup(name);
	g_autofree char *shown = text_printable(both);
	if (listing->names_only)
		printf("%s ", shown);
	else
		printf("  %-50s [%s]\n", shown, kinds[kind].description);
	return NULL;
}

static enum kind kind_of(const struct builtin_event *known)
{
	if (known->type == PERF_TYPE_SOFTWARE)
		return known->tool ? KIND_TOOL : KIND_SOFTWARE;
	return known->type == PERF_TYPE_HARDWARE ? KIND_HARDWARE : KIND_CACHE;
}

static void list_builtins(struct listing *listing, enum kind kind)
{
	for (const struct builtin_event *known = builtin_events; known->name; known++) {
		if (kind_of(known) != kind || !is_wanted(listing, known->name, known->alias))
			continue;
		g_autoptr(owned_event) event = builtin_event_new(known->name);
		if (known->type == PERF_TYPE_SOFTWARE || event_is_available(event))
			add(listing, kind, known->name, known->alias);
	}
}

static bool list_tracepoints(struct listing *listing, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	g_autoptr(GArray) names = fs ? tracefs_list_events(fs, "*", "*", error) : NULL;
	for (guint i = 0; names && i < names->len; i++) {
		const struct event_name *found = &g_array_index(names, struct event_name, i);
		g_autofree char *name = g_strconcat(found->group, ":", found->event, NULL);
		if (is_wanted(listing, name, NULL))
			add(listing, KIND_TRACEPOINT, name, NULL);
	}
	return names != NULL;
}

/* A marker that several files have is listed with each, as it has to be typed. */
static void list_markers(struct listing *listing)
{
	g_autoptr(GArray) found = marker_list_cached(NULL, &(struct search){ .local_only = true });
	const struct cached_marker *markers = (const void *)found->data;
	for (guint i = 0; i < found->len; i++) {
		const struct cached_marker *marker = &markers[i];
		bool is_shared =
			(i && g_str_equal(markers[i - 1].event, marker->event)) ||
			(i + 1 < found->len && g_str_equal(markers[i + 1].event, marker->event));
		if (!is_wanted(listing, marker->event, NULL))
			continue;
		g_autofree char *name = is_shared && !listing->events
						? g_strdup_printf("%s@%s(%.12s)", marker->event,
								  marker->path, marker->build_id)
						: g_strdup(marker->event);
		json_object *entry = add(listing, KIND_MARKER, name, NULL);
		if (entry) {
			json_set_text(entry, "path", marker->path);
			json_set_text(entry, "build_id", marker->build_id);
		}
	}
}

/* @word is a kind, a glob or part of a name; or NULL for everything. */
static bool list_word(struct listing *listing, const char *word, GError **error)
{
	bool is_kind = false;
	for (enum kind kind = 0; word && kind < KIND_COUNT; kind++)
		is_kind |= g_strv_contains(kinds[kind].words, word);
	g_autofree char *pattern = NULL;
	if (word && !is_kind)
		pattern = strchr(word, ':') ? g_strdup(word) : g_strconcat("*", word, "*", NULL);
	listing->pattern = pattern;

	guint before = listing->count;
	g_autoptr(GError) failure = NULL;
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		if (is_kind && !g_strv_contains(kinds[kind].words, word))
			continue;
		if (kind == KIND_TRACEPOINT)
			list_tracepoints(listing, &failure);
		else if (kind == KIND_MARKER)
			list_markers(listing);
		else
			list_builtins(listing, kind);
	}
	listing->pattern = NULL;
	if (failure && listing->count == before) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	if (failure)
		message_warning("tracepoints are left out: %.*s. See: kp list tracepoint",
				(int)strcspn(failure->message, "\n"), failure->message);
	if (listing->count == before && !g_strcmp0(word, "sdt"))
		message_info("No markers are known. Add a file's: kp buildid-cache --add FILE");
	else if (listing->count == before && is_kind && privilege_forbids_all())
		message_info(
			"kernel.perf_event_paranoid hides the hardware's events. Run kp with sudo.");
	else if (listing->count == before)
		message_info("No event matches '%s' on this machine.", word);
	return true;
}

static int run(const struct arguments *arguments, GError **error)
{
	g_autoptr(json_object) document = NULL;
	struct listing listing = { 0 };
	for (guint i = 0; i < arguments->options->len; i++) {
		if (g_array_index(arguments->options, struct given_option, i).key == KEY_NAMES)
			listing.names_only = true;
		else if (!document)
			listing.events =
				json_set_array(document = json_object_new_object(), "events");
	}
	if (document && listing.names_only) {
		error_set(error, ERROR_USAGE, "--json and --raw-dump cannot be combined");
		return EXIT_USAGE;
	}
	terminal_page();
	for (guint i = 0; i < MAX(arguments->words->len, 1); i++)
		if (!list_word(&listing, arguments->words->pdata[i], error))
			return EXIT_FAILED;
	if (document)
		json_print(document);
	else if (listing.names_only)
		putchar('\n');
	return EXIT_OK;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that -e takes",
	.usage = "[OPTIONS] [hw | sw | cache | tracepoint | sdt | GLOB]...",
	.examples = "kp list sw\nkp list 'sched:*'\nkp list sdt",
	.options = options,
	.run = run,
};
