#include "trace/paths.h"

#include "base/append.h"
#include "base/cpu_list.h"
#include "perfdata/typed_event.h"

enum {
	/* Calls that a filter drops are never seen to end. Past this, the idle ones are forgotten.
	 */
	MAX_OPEN_CALLS = 32768,
	NS_PER_US = 1000,
};

struct step {
	const struct path_line *line;
	uint64_t time;
};

struct open_call {
	const struct capture_request *request;
	int64_t thread;
	uint64_t frame;

	GArray *steps;
	uint64_t began, latest, dropped;
	bool has_start, jumps_back;
};

/* A time in which some hit was lost. */
struct gap {
	uint64_t start, end;
};

struct paths {
	struct capture *capture;
	GArray *cpus;	   /* Or NULL. */
	GHashTable *calls; /* struct open_call */
	GArray *gaps;
	uint64_t lost, checked;
	struct call_path shown;
};

static guint hash_call(const void *data)
{
	const struct open_call *call = data;
	return g_int64_hash(&call->frame) ^ g_int64_hash(&call->thread);
}

static gboolean is_same_call(const void *left, const void *right)
{
	const struct open_call *one = left, *other = right;
	return one->request == other->request && one->thread == other->thread &&
	       one->frame == other->frame;
}

static void free_call(void *data)
{
	g_array_unref(((struct open_call *)data)->steps);
	g_free(data);
}

paths *paths_new(struct capture *capture)
{
	struct session_target *watched = &capture->target;
	watched->all_cpus |= watched->cpus && !session_target_has_tasks(watched);
	paths *known = g_new(paths, 1);
	*known = (paths){ .capture = capture,
			  .cpus = g_steal_pointer(&watched->cpus),
			  .calls = g_hash_table_new_full(hash_call, is_same_call, free_call, NULL),
			  .gaps = g_array_new(FALSE, FALSE, sizeof(struct gap)),
			  .shown.lines = g_ptr_array_new() };
	return known;
}

void paths_free(paths *known)
{
	if (!known)
		return;
	g_hash_table_unref(known->calls);
	g_clear_pointer(&known->cpus, g_array_unref);
	g_array_unref(known->gaps);
	g_ptr_array_unref(known->shown.lines);
	g_free(known);
}

static uint64_t read_number(const struct hit *hit, const struct trace_field *field)
{
	return field ? trace_field_read(field, hit->sample.raw, 0).number : 0;
}

static uint64_t read_named(const struct hit *hit, const char *name)
{
	return read_number(hit, tracepoint_field(hit->event->tracepoint, name));
}

static struct open_call identify(const struct capture_request *request, const struct hit *hit)
{
	return (struct open_call){
		.request = request,
		.thread = hit->sample.tid,
		.frame = read_number(hit, hit->event->tracepoint->by_role[FIELD_ROLE_FRAME]),
	};
}

static gboolean is_idle_since(void *call, G_GNUC_UNUSED void *value, void *time)
{
	return ((const struct open_call *)call)->latest <= *(const uint64_t *)time;
}

static void make_room(const paths *known, uint64_t now)
{
	if (g_hash_table_size(known->calls) < MAX_OPEN_CALLS)
		return;
	uint64_t mean_age = 0;
	GHashTableIter each;
	g_hash_table_iter_init(&each, known->calls);
	for (struct open_call *call; g_hash_table_iter_next(&each, (void **)&call, NULL);)
		mean_age += (now - MIN(now, call->latest)) / g_hash_table_size(known->calls);
	g_hash_table_foreach_remove(known->calls, is_idle_since, &(uint64_t){ now - mean_age });
}

static struct open_call *open_call(const paths *known, struct open_call key, uint64_t time)
{
	make_room(known, time);
	key.steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	key.began = time;
	struct open_call *call = g_memdup2(&key, sizeof(key));
	g_hash_table_add(known->calls, call);
	return call;
}

static void add_step(struct open_call *call, const struct path_line *line, uint64_t time)
{
	if (call->steps->len == 2 * MAX_PATH_LINES) {
		g_array_remove_range(call->steps, 0, MAX_PATH_LINES);
		call->dropped += MAX_PATH_LINES;
	}
	g_array_append_vals(call->steps, &(struct step){ line, time }, 1);
}

static void take_stop(const paths *known, const struct capture_request *request,
		      const struct hit *hit)
{
	const struct path_stop *stop = &g_array_index(request->path->stops, struct path_stop,
						      read_named(hit, PATH_STOP_FIELD));
	uint64_t bits = read_named(hit, PATH_BITS_FIELD), time = hit->sample.time;
	struct open_call key = identify(request, hit);
	struct open_call *call = g_hash_table_lookup(known->calls, &key);
	for (guint i = 0; i < stop->passings->len; i++) {
		const struct passing *passing = &g_array_index(stop->passings, struct passing, i);
		if (!bit_test_holds(passing->test, bits))
			continue;
		bool is_entry = passing->kind == PASSING_ENTRY;
		bool begins = is_entry && !(call && call->jumps_back);
		call = call && !begins ? call : open_call(known, key, time);
		call->has_start |= begins;
		call->jumps_back = passing->kind == PASSING_JUMP_BACK;
		call->latest = time;
		if (begins || passing->kind == PASSING_LINE)
			add_step(call, passing->line, time);
	}
}

/* A loss is told only with the next record that fits, so the kernel's counters are asked. */
static bool may_lack_hits(paths *known, uint64_t began, uint64_t ended)
{
	if (ended >= known->checked) {
		uint64_t before = (uint64_t)g_get_monotonic_time() * NS_PER_US;
		uint64_t lost = capture_count_lost(known->capture);
		struct gap added = { known->checked,
				     (uint64_t)(g_get_monotonic_time() + 1) * NS_PER_US };
		if (lost > known->lost)
			g_array_append_val(known->gaps, added);
		known->lost = lost;
		known->checked = before;
	}
	const struct gap *gaps = (const void *)known->gaps->data;
	for (guint i = known->gaps->len; i-- && gaps[i].end >= began;)
		if (gaps[i].start <= ended)
			return true;
	return false;
}

static void take_return(paths *known, const struct capture_request *request, const struct hit *hit)
{
	struct open_call key = identify(request, hit);
	const struct open_call *call = g_hash_table_lookup(known->calls, &key);
	struct call_path *shown = &known->shown;
	uint64_t ended = hit->sample.time;
	uint64_t began =
		ended - read_number(hit, hit->event->tracepoint->by_role[FIELD_ROLE_DURATION]);
	g_ptr_array_set_size(shown->lines, 0);
	*shown = (struct call_path){
		.lines = shown->lines,
		.may_lack_hits =
			may_lack_hits(known, call ? MIN(call->began, began) : began, ended),
		.lacks_start = !call || !call->has_start,
		.plan = request->path,
	};
	if (!call)
		return;
	guint first = call->steps->len - MIN(call->steps->len, MAX_PATH_LINES);
	shown->dropped = call->dropped + first;
	for (guint i = first; i < call->steps->len; i++) {
		const struct step *step = &g_array_index(call->steps, struct step, i);
		/* If a return and an entry were lost, the first are those of an earlier call. */
		if (!shown->may_lack_hits || step->time >= began)
			g_ptr_array_add(shown->lines, (void *)step->line);
	}
	g_hash_table_remove(known->calls, &key);
}

static bool is_of(const struct capture_request *request, const struct hit *hit)
{
	for (guint i = 0; i < request->events->len; i++)
		if (((const struct event *)request->events->pdata[i])->attr.config ==
		    hit->event->attr.config)
			return true;
	return false;
}

const struct call_path *paths_take(paths *known, const struct hit *hit)
{
	const GPtrArray *requests = known->capture->requests;
	for (guint i = 0; i < requests->len; i++) {
		const struct capture_request *request = requests->pdata[i];
		if (is_of(request->stops, hit)) {
			take_stop(known, request, hit);
			return NULL;
		}
		if (is_of(request, hit)) {
			take_return(known, request, hit);
			return !known->cpus || cpu_list_has(known->cpus, hit->sample.cpu)
				       ? &known->shown
				       : NULL;
		}
	}
	return NULL;
}

/* Tabs become four blanks, and the function's own indentation is kept. */
static void append_source(GString *out, const char *text)
{
	size_t indent = strspn(text, " \t");
	append_text(out, "  ");
	for (size_t i = 0; i < indent; i++)
		append_text(out, text[i] == '\t' ? "    " : " ");
	g_autofree char *rest = g_strchomp(g_strdelimit(g_strdup(text + indent), "\t", ' '));
	append_printable(out, rest, strlen(rest));
}

void call_path_print(const struct call_path *path, GString *out)
{
	if (path->may_lack_hits)
		append_text(out, "\t(incomplete: hits were lost while it ran)\n");
	else if (path->lacks_start)
		append_text(out, "\t(incomplete: its start was not seen)\n");
	if (path->dropped)
		g_string_append_printf(
			out, "\t(incomplete: its first %" G_GUINT64_FORMAT " lines are left out)\n",
			path->dropped);
	for (guint i = 0; i < path->lines->len; i++) {
		const struct path_line *line = path->lines->pdata[i];
		const char *slash = strrchr(line->path, '/');
		const char *file = slash ? slash + 1 : line->path;
		g_string_append_c(out, '\t');
		append_printable(out, file, strlen(file));
		g_string_append_printf(out, line->text ? ":%-4u" : ":%u", line->number);
		if (line->text)
			append_source(out, line->text);
		g_string_append_c(out, '\n');
	}
}

static void set_numbers(json_object *object, const char *key, const GPtrArray *lines)
{
	json_object *numbers = json_set_array(object, key);
	for (guint i = 0; i < lines->len; i++)
		json_object_array_add(
			numbers,
			json_object_new_int64(((const struct path_line *)lines->pdata[i])->number));
}

void call_path_set_json(const struct call_path *path, json_object *object)
{
	set_numbers(object, "path", path->lines);
	json_set_bool(object, "complete",
		      !path->may_lack_hits && !path->lacks_start && !path->dropped);
	set_numbers(object, "unfollowed", path->plan->unfollowed);
}
