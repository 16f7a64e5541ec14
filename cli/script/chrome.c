#include "cli/script/chrome.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/script/json.h"
#include "perfdata/typed_event.h"
#include "report/pairs.h"

enum {
	FIRST_GOROUTINE_TRACK = 1 << 22 /* No thread has so high a number. */
};

struct trace {
	pairs *spans;
	GHashTable *comms;  /* Thread to the name last announced. */
	GHashTable *tracks; /* The number of each goroutine's, by "PID GOROUTINE". */
	bool started;
};

/* A beginning, which is printed as an instant if no end comes. */
struct held {
	struct trace *trace;
	json_object *event;
	bool is_selected; /* Otherwise only its end can have it printed. */
};

static void emit(struct trace *trace, json_object *event)
{
	printf("%s\n%s", trace->started ? "," : "",
	       json_object_to_json_string_ext(event, JSON_C_TO_STRING_NOSLASHESCAPE));
	trace->started = true;
	json_object_put(event);
}

static void emit_held(void *data)
{
	g_autofree struct held *held = data;
	if (held->is_selected)
		emit(held->trace, held->event);
	else
		json_object_put(held->event);
}

static void set_microseconds(json_object *event, const char *key, uint64_t nanoseconds)
{
	g_autofree char *exact =
		g_strdup_printf("%" PRIu64 ".%03" PRIu64, nanoseconds / 1000, nanoseconds % 1000);
	json_object_object_add(event, key,
			       json_object_new_double_s((double)nanoseconds / 1000, exact));
}

static json_object *new_event(const char *phase, const char *name, const struct thread *thread)
{
	json_object *event = json_object_new_object();
	json_set_text(event, "name", name);
	json_set_text(event, "ph", phase);
	json_set_number(event, "pid", thread->pid);
	json_set_number(event, "tid", thread->tid);
	return event;
}

static void announce(struct trace *trace, const struct thread *thread)
{
	if (g_hash_table_lookup(trace->comms, thread) == thread->comm)
		return;
	g_hash_table_insert(trace->comms, (void *)thread, (void *)thread->comm);
	const char *const kinds[] = { "thread_name", "process_name" };
	for (int i = 0; i <= (thread == thread->leader); i++) {
		json_object *event = new_event("M", kinds[i], thread);
		json_set_text(json_set_object(event, "args"), "name", thread->comm);
		emit(trace, event);
	}
}

/* Spans on one track must nest. Goroutines that share a thread do not, so each gets its own. */
static void move_to_goroutine(struct trace *trace, const struct hit *hit, json_object *event)
{
	uint64_t goroutine = hit_goroutine(hit);
	if (!goroutine)
		return;
	g_autofree char *key = g_strdup_printf("%d %" PRIx64, hit->thread->pid, goroutine);
	guint track = GPOINTER_TO_UINT(g_hash_table_lookup(trace->tracks, key));
	if (!track) {
		track = FIRST_GOROUTINE_TRACK + g_hash_table_size(trace->tracks);
		g_hash_table_insert(trace->tracks, g_steal_pointer(&key), GUINT_TO_POINTER(track));
		g_autofree char *name = g_strdup_printf("goroutine 0x%" PRIx64, goroutine);
		json_object *naming = new_event("M", "thread_name", hit->thread);
		json_set_number(naming, "tid", track);
		json_set_text(json_set_object(naming, "args"), "name", name);
		emit(trace, naming);
	}
	json_set_number(event, "tid", track);
	json_set_number(json_object_object_get(event, "args"), "common_tid", hit->thread->tid);
}

/* What `kp script --json` has beside `fields` gets a prefix, as a field may have the same name. */
static void set_fields(json_object *arguments, const struct hit *hit, unsigned style)
{
	g_autoptr(json_object) line = json_object_new_object();
	json_set_trace(line, hit, style);
	json_object_object_foreach(json_object_object_get(line, "fields"), name, value)
		json_object_object_add(arguments, name, json_object_get(value));
	json_object_object_del(line, "fields");
	json_object_object_del(line, "duration_ns");
	json_object_object_foreach(line, key, note)
	{
		g_autofree char *prefixed = g_strconcat("common_", key, NULL);
		json_object_object_add(arguments, prefixed, json_object_get(note));
	}
}

static void set_arguments(json_object *arguments, struct hit *hit, unsigned style)
{
	if (hit->event->tracepoint)
		set_fields(arguments, hit, style);
	else
		json_set_text(arguments, "symbol", frame_function(hit_frame(hit))->name);
	if (style & HIT_JSON_ONLY_ENTRY)
		return;
	if (hit->sample.cpu >= 0)
		json_set_number(arguments, "common_cpu", hit->sample.cpu);
	if (!event_has_stacks(hit->event))
		return;
	const struct stack *stack = hit_stack(hit);
	json_object *names = json_set_array(arguments, "common_stack");
	for (unsigned i = 0; i < stack->depth; i++)
		json_object_array_add(names, json_text(frame_function(&stack->frames[i])->name));
}

static json_object *new_instant(struct trace *trace, struct hit *hit, unsigned style)
{
	bool lost = hit->kind == HIT_LOST;
	json_object *event = new_event("i", lost ? "lost samples" : hit->event->name, hit->thread);
	json_set_text(event, "s", lost ? "g" : "t");
	set_microseconds(event, "ts", hit->sample.time);
	json_object *arguments = json_set_object(event, "args");
	if (lost) {
		json_set_number(arguments, "count", (int64_t)hit->lost);
		return event;
	}
	announce(trace, hit->thread);
	set_arguments(arguments, hit, style);
	move_to_goroutine(trace, hit, event);
	return event;
}

/* Returns whether @hit was the end of a span, be it printed or not. */
static bool end_span(struct trace *trace, struct pair *pair, struct hit *hit)
{
	struct paired_span span;
	if (!pair_end(trace->spans, pair, hit, &span))
		return false;
	g_autofree struct held *held = span.data;
	if (!span.is_selected) {
		json_object_put(held ? held->event : NULL);
		return true;
	}
	json_object *event = held ? held->event : new_instant(trace, hit, HIT_JSON_ONLY_ENTRY);
	json_set_text(event, "name", pair->name);
	json_set_text(event, "ph", "X");
	json_object_object_del(event, "s");
	set_microseconds(event, "ts", span.start);
	set_microseconds(event, "dur", span.duration);
	set_arguments(json_set_object(json_object_object_get(event, "args"), "end"), hit,
		      held ? 0 : HIT_JSON_ONLY_EXIT);
	emit(trace, event);
	return true;
}

static void begin_span(struct trace *trace, struct pair *pair, struct hit *hit)
{
	struct held *held = pair_wants(pair, hit) ? g_new(struct held, 1) : NULL;
	if (held)
		*held = (struct held){ trace, new_instant(trace, hit, 0), hit->kind == HIT_SAMPLE };
	pair_begin(trace->spans, pair, hit, held);
}

static void take_sample(struct trace *trace, struct hit *hit)
{
	bool used = false;
	if (hit->kind == HIT_SAMPLE)
		announce(trace, hit->thread);
	for (guint i = 0; i < trace->spans->list->len; i++) {
		struct pair *pair = trace->spans->list->pdata[i];
		if (pair->tail == hit->event)
			pair_leave(trace->spans, pair, hit);
		else if (pair->end == hit->event)
			used |= end_span(trace, pair, hit);
		if (pair->begin == hit->event)
			begin_span(trace, pair, hit);
		used |= pair->begin == hit->event;
	}
	if (hit->kind == HIT_SAMPLE && !used)
		emit(trace, new_instant(trace, hit, 0));
}

bool chrome_trace_print(replay *source, const GPtrArray *spans, GError **error)
{
	g_autoptr(pairs) set = pairs_new(emit_held);
	g_autoptr(GHashTable) comms = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) tracks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct trace trace = { set, comms, tracks };
	if (!spans->len)
		pairs_guess(set, replay_events(source));
	for (guint i = 0; i < spans->len; i++)
		if (!pairs_add(set, replay_events(source), spans->pdata[i], error))
			return false;
	if (!pairs_bind_selection(set, replay_selection(source), error))
		return false;

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stdout);
	for (struct hit *hit; !ferror(stdout) && (hit = replay_next(source));) {
		if (hit->kind <= HIT_OUTSIDE) {
			take_sample(&trace, hit);
		} else if (hit->kind == HIT_LOST) {
			pairs_abandon(set);
			emit(&trace, new_instant(&trace, hit, 0));
		}
	}
	pairs_abandon(set);
	puts("\n]}");
	return true;
}
