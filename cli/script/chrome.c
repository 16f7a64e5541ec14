#include "cli/script/chrome.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/script/json.h"
#include "report/pairs.h"

struct trace {
	pairs *spans;
	GHashTable *comms; /* Thread to the name last announced. */
	bool started;
};

/* A beginning, which is printed as an instant if no end comes. */
struct held {
	struct trace *trace;
	json_object *event;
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
	emit(held->trace, held->event);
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

static void set_arguments(json_object *arguments, struct hit *hit)
{
	if (hit->event->tracepoint)
		json_set_trace_fields(arguments, hit->event->tracepoint, hit->sample.raw, true);
	else
		json_set_text(arguments, "symbol", frame_function(hit_frame(hit))->name);
	if (hit->sample.cpu >= 0)
		json_set_number(arguments, "common_cpu", hit->sample.cpu);
	if (!event_has_stacks(hit->event))
		return;
	const struct stack *stack = hit_stack(hit);
	json_object *names = json_set_array(arguments, "common_stack");
	for (unsigned i = 0; i < stack->depth; i++)
		json_object_array_add(names, json_text(frame_function(&stack->frames[i])->name));
}

static json_object *new_instant(struct hit *hit)
{
	bool lost = hit->kind == HIT_LOST;
	json_object *event = new_event("i", lost ? "lost samples" : hit->event->name, hit->thread);
	json_set_text(event, "s", lost ? "g" : "t");
	set_microseconds(event, "ts", hit->sample.time);
	json_object *arguments = json_set_object(event, "args");
	if (lost)
		json_set_number(arguments, "count", (int64_t)hit->lost);
	else
		set_arguments(arguments, hit);
	return event;
}

static bool end_span(struct pair *pair, struct hit *hit)
{
	struct pair_start start;
	if (!pair_end(pair, hit, &start))
		return false;
	if (!start.data)
		return true;
	json_object *event = ((struct held *)start.data)->event;
	json_set_text(event, "name", pair->name);
	json_set_text(event, "ph", "X");
	json_object_object_del(event, "s");
	set_microseconds(event, "dur", hit->sample.time - start.time);
	set_arguments(json_set_object(json_object_object_get(event, "args"), "end"), hit);
	emit_held(start.data);
	return true;
}

static void take_sample(struct trace *trace, struct hit *hit)
{
	bool used = false;
	bool selected = hit->kind == HIT_SAMPLE;
	if (selected)
		announce(trace, hit->thread);
	for (guint i = 0; i < trace->spans->list->len; i++) {
		struct pair *pair = trace->spans->list->pdata[i];
		if (pair->tail == hit->event)
			pair_leave(trace->spans, pair, hit);
		else if (pair->end == hit->event)
			used |= end_span(pair, hit);
		if (pair->begin != hit->event)
			continue;
		struct held held = { trace, selected ? new_instant(hit) : NULL };
		pair_begin(trace->spans, pair, hit,
			   selected ? g_memdup2(&held, sizeof(held)) : NULL);
		used = true;
	}
	if (selected && !used)
		emit(trace, new_instant(hit));
}

bool chrome_trace_print(replay *source, const GPtrArray *spans, GError **error)
{
	g_autoptr(pairs) set = pairs_new(emit_held);
	g_autoptr(GHashTable) comms = g_hash_table_new(NULL, NULL);
	struct trace trace = { set, comms };
	if (!spans->len)
		pairs_guess(set, replay_events(source));
	for (guint i = 0; i < spans->len; i++)
		if (!pairs_add(set, replay_events(source), spans->pdata[i], error))
			return false;

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stdout);
	for (struct hit *hit; !ferror(stdout) && (hit = replay_next(source));) {
		if (hit->kind <= HIT_OUTSIDE) {
			take_sample(&trace, hit);
		} else if (hit->kind == HIT_LOST) {
			pairs_abandon(set);
			emit(&trace, new_instant(hit));
		}
	}
	pairs_abandon(set);
	puts("\n]}");
	return true;
}
