/* Any bytes can be read as a recording, and what is printed of them is safe for a terminal. */
#include <sys/mman.h>
#include <unistd.h>

#include "cli/script/json.h"
#include "perfdata/value_names.h"
#include "report/distribution.h"
#include "report/flame_graph.h"
#include "report/header.h"
#include "report/table.h"
#include "tests/fuzz/fuzz.h"

enum {
	HITS_MOST = 2000 /* Compressed input can hold millions. */
};

/* libtraceevent loses a few bytes on each malformed format. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent";
}

G_GNUC_PRINTF(1, 2)
static void ignore(const char *format, ...)
{
	(void)format;
}

static void check_text(const GString *text)
{
	g_assert_true(g_utf8_validate_len(text->str, text->len, NULL));
	g_assert_null(strpbrk(text->str, "\033\r\a\b"));
}

/* Returns whether that was all of it. */
static bool print_lines(replay *source, GString *out)
{
	struct script_style style = { .fields.default_is_all = true };
	struct script_printer printer = { &style };
	const GPtrArray *events = replay_events(source);
	header_print(replay_recording(source), true, out);
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (event->tracepoint)
			g_array_unref(tracepoint_value_names(event->tracepoint));
	}
	for (unsigned count = 0; count < HITS_MOST; count++) {
		struct hit *hit = replay_next(source);
		if (!hit)
			return true;
		if (hit->kind == HIT_PAUSE)
			continue;
		script_print(&printer, hit, out);
		json_object_put(json_hit(&printer, hit, true));
	}
	return false;
}

static void print_tables(replay *source, enum graph_shape shape, GString *out)
{
	char *keys[] = { "comm", "tid",	  "symbol", "srcline", "trace", "number",
			 "text", "state", "pair",   "words",   NULL };
	struct profile_options options = { { keys }, true, true, .caller_first = shape % 2 };
	struct table_style style = { .graph.shape = shape, .comments = true };
	g_autoptr(profile) result = profile_collect(source, &options);
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);
	for (guint i = 0; i < result->events->len; i++)
		table_print(result, result->events->pdata[i], &style, stream);
	fclose(stream);
	g_string_append_len(out, text, (gssize)size);
}

static void print_distributions(replay *source, GString *out)
{
	struct sort_order order = { (char *[]){ "text", NULL } };
	g_autoptr(distributions) set = distributions_new(&order);
	pairs_guess(set->pairs, replay_events(source));
	distributions_add_field(set, replay_events(source), "number", NULL);
	distributions_add_field(set, replay_events(source), "state", NULL);
	distributions_collect(set, source);
	for (guint i = 0; i < set->list->len; i++)
		distribution_print(set->list->pdata[i], out);
}

static replay *open_bytes(const uint8_t *data, size_t size)
{
	/* No file that the input names is opened. */
	static struct replay_options options = {
		.symbols = { .search = { .symfs = "/nonexistent", .local_only = true },
			     .warn = ignore },
		.stacks.depth_most = STACK_DEPTH_MOST,
	};
	int fd = memfd_create("recording", 0);
	g_assert_cmpint(pwrite(fd, data, size, 0), ==, (ssize_t)size);
	recording *input = recording_open_descriptor(fd, "input", NULL);
	return input ? replay_new(input, &options, NULL) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(replay) first = open_bytes(data, size);
	if (first && print_lines(first, out)) {
		g_autoptr(replay) again = open_bytes(data, size);
		unsigned choice = size ? data[size - 1] % (GRAPH_NONE + 2) : 0;
		if (choice < GRAPH_NONE)
			print_tables(again, choice, out);
		else if (choice == GRAPH_NONE)
			print_distributions(again, out);
		else
			flame_graph_draw(again, out);
	}
	check_text(out);
	return 0;
}
