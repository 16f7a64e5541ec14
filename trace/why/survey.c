#include "trace/why/survey.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "capture/function_tracer.h"
#include "capture/request.h"
#include "capture/temporary_guard.h"
#include "events/tasks.h"
#include "tracefs/check.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU /* Its inode. */

enum {
	TICK_US = 20000,
	MAX_CALL_EVENTS = 200000,
	MAX_EXAMINED_CALLS = 200,
};

/* A call that has not returned. */
struct open_call {
	const char *name;
	GArray *events;
	unsigned depth; /* Of the root's calls of itself. */
	bool is_cut;
};

struct survey {
	struct round turn;
	GHashTable *calls;    /* By thread. */
	GHashTable *examined; /* From the hash of a call's events to its finding. */
	GHashTable *root_names;
	GPtrArray *returns; /* The events of the return probes. */
};

bool survey_check_target(const struct session_target *watched, GError **error)
{
	struct stat space;
	if (watched->all_cpus || watched->cpus ||
	    (!watched->command && !session_target_has_tasks(watched)))
		return error_set(
			error, ERROR_UNSUPPORTED,
			"to trace every call of every task would slow the whole machine down");
	if (!stat("/proc/self/ns/pid", &space) && space.st_ino != FIRST_PID_NAMESPACE)
		return error_set(
			error, ERROR_UNSUPPORTED,
			"the function tracer cannot select tasks from inside a PID namespace");
	return true;
}

static void free_call(void *data)
{
	g_array_unref(((struct open_call *)data)->events);
	g_free(data);
}

static uint64_t read_field(const struct traced_record *record, unsigned index)
{
	const struct tracepoint *format = record->format;
	return format->common_count + index < format->field_count
		       ? trace_field_read(&format->fields[format->common_count + index],
					  record->raw, 0)
				 .number
		       : 0;
}

static uint64_t hash_events(const struct open_call *call, int64_t result)
{
	uint64_t hash = (uint64_t)result;
	for (guint i = 0; i < call->events->len; i++) {
		const struct call_event *event = &g_array_index(call->events, struct call_event, i);
		hash = (hash ^ event->function) * UINT64_C(0x100000001b3) +
		       (event->is_return ? 0 : event->value);
	}
	return hash;
}

static struct cause *examine(inquiry *asking, const struct open_call *call, uint64_t number)
{
	struct sighting *top =
		sighting_new(asking->map, (const void *)call->events->data, call->events->len);
	if (asking->map->home->debug) {
		struct cause *found = suspects_add_sighting(asking->all, top, number);
		if (!found->is_certain)
			cause_note(found, "The calls that it has made do not tell which.");
		return found;
	}
	struct cause *found = results_explain(asking->map, asking->returns, top, number);
	sighting_free(top);
	return found;
}

static void add_unexplained(const struct survey *looking, const struct root *asked)
{
	inquiry *asking = looking->turn.asking;
	asking->found->unexplained++;
	if (asking->map->home->debug)
		inquiry_want_root(asking, asked);
}

static void add_failure(struct survey *looking, const struct open_call *call, struct finding seen)
{
	inquiry *asking = looking->turn.asking;
	uint64_t hash = hash_events(call, seen.result);
	struct finding *known = g_hash_table_lookup(looking->examined, &hash);
	if (known) {
		findings_count(asking->found, known);
	} else if (call->is_cut || g_hash_table_size(looking->examined) == MAX_EXAMINED_CALLS) {
		add_unexplained(looking, seen.asked);
	} else {
		struct task_status status;
		seen.cause = examine(asking, call, (uint64_t)seen.result);
		seen.comm = task_read_status(seen.thread, &status) ? g_strdup(status.comm) : NULL;
		g_hash_table_insert(looking->examined, g_memdup2(&hash, sizeof(hash)),
				    findings_add(asking->found, seen));
	}
	round_consider_ending(&looking->turn);
}

static void end_call(struct survey *looking, const struct open_call *call, pid_t thread,
		     uint64_t raw)
{
	inquiry *asking = looking->turn.asking;
	struct finding seen = { .thread = thread };
	if (asking->options->name)
		seen.asked = asking->roots->pdata[0];
	else if (inquiry_takes(asking, &(struct root){ .kind = RESULT_LONG }, raw, &seen.result))
		seen.asked = inquiry_find_syscall(asking, call->name + strlen(SYSCALL_PREFIX));
	if (seen.asked && inquiry_takes(asking, seen.asked, raw, &seen.result))
		add_failure(looking, call, seen);
	g_hash_table_remove(looking->calls, GINT_TO_POINTER(thread));
}

static bool is_root(const struct survey *looking, const char *name)
{
	return looking->turn.asking->options->name
		       ? g_hash_table_contains(looking->root_names, name)
		       : name && g_str_has_prefix(name, SYSCALL_PREFIX);
}

static bool ends_with_syscall(const inquiry *asking)
{
	return !asking->options->name || ((const struct root *)asking->roots->pdata[0])->is_syscall;
}

/* What they lack is unknown, and may be their ends. */
static void drop_open_calls(struct survey *looking)
{
	log_verbose("the function tracer has lost records");
	looking->turn.asking->has_gaps = true;
	g_hash_table_remove_all(looking->calls);
}

/* The calls of an interrupt are not kept, so its failure is left to the probes. */
static void take_interrupt(struct survey *looking, const struct traced_record *record)
{
	inquiry *asking = looking->turn.asking;
	int64_t number;
	if (!record->format->is_return || ends_with_syscall(asking) ||
	    !is_root(looking, atlas_name(asking->map, read_field(record, 0))) ||
	    !inquiry_takes(asking, asking->roots->pdata[0], read_field(record, 2), &number))
		return;
	add_unexplained(looking, asking->roots->pdata[0]);
	round_consider_ending(&looking->turn);
}

static void take_record(void *context, const struct traced_record *record)
{
	struct survey *looking = context;
	inquiry *asking = looking->turn.asking;
	if (!record->format) {
		drop_open_calls(looking);
		return;
	}
	if (record->is_interrupt) {
		take_interrupt(looking, record);
		return;
	}
	struct open_call *call =
		g_hash_table_lookup(looking->calls, GINT_TO_POINTER(record->thread));
	bool is_return = record->format->is_return;
	if (!is_return && !g_str_equal(record->format->name, "function")) {
		if (call)
			end_call(looking, call, record->thread, read_field(record, 1));
		return;
	}
	struct call_event event = { read_field(record, 0), read_field(record, is_return ? 2 : 1),
				    is_return };
	bool is_counted = !call || !ends_with_syscall(asking);
	const char *name = is_counted ? atlas_name(asking->map, event.function) : NULL;
	is_counted = is_counted && is_root(looking, name);
	if (!call && (!is_counted || is_return))
		return;
	if (!call) {
		call = g_new(struct open_call, 1);
		*call = (struct open_call){ name, g_array_new(FALSE, FALSE, sizeof(event)) };
		g_hash_table_insert(looking->calls, GINT_TO_POINTER(record->thread), call);
	}
	call->is_cut = call->events->len == MAX_CALL_EVENTS;
	if (!call->is_cut)
		g_array_append_val(call->events, event);
	call->depth += is_counted && !is_return;
	if (is_counted && is_return && !--call->depth)
		end_call(looking, call, record->thread, event.value);
}

static void define_return(GPtrArray *defs, struct address function, const char *event)
{
	probe_def *def = function.opened ? target_place(function.opened, function.at, NULL) : NULL;
	if (!def)
		return;
	def->group = g_strdup("kp");
	def->event = g_strdup(event);
	def->is_return = true;
	def->max_active = PROBE_MOST_ACTIVE;
	probe_def_add_argument(def, "result", "$retval", "x64");
	g_ptr_array_add(defs, def);
}

/* Without the kernel's file, only trying tells which functions it lets be probed. */
static bool add_known_returns(struct survey *looking, GError **error)
{
	inquiry *asking = looking->turn.asking;
	return_list *list = asking->returns;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (list->probed = 0; list->probed < list->functions->len; list->probed++) {
		uint64_t running = g_array_index(list->functions, uint64_t, list->probed);
		struct address function = atlas_locate(asking->map, running);
		const struct symbol *symbol =
			function.opened ? symbol_table_at(function.opened->symbols, function.at)
					: NULL;
		if (symbol && !is_root(looking, atlas_name(asking->map, running)))
			define_return(defs, (struct address){ function.opened, symbol->address },
				      "returns");
	}
	g_autofree bool *skipped = g_new0(bool, defs->len + 1);
	return !defs->len || temporary_probes_add_or_skip(looking->turn.capture.probes, defs,
							  skipped, looking->returns, error);
}

static bool add_returns(struct survey *looking, GError **error)
{
	const inquiry *asking = looking->turn.asking;
	const struct root *asked = asking->options->name ? asking->roots->pdata[0] : NULL;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (guint i = 0; asked && i < asked->entries->len; i++) {
		struct address entry = { asked->opened,
					 g_array_index(asked->entries, uint64_t, i) };
		g_hash_table_add(looking->root_names, (void *)g_intern_string(symbol_starting_at(
							      entry.opened->symbols, entry.at)));
		if (!asked->is_syscall)
			define_return(defs, entry, "root");
	}
	if (!add_known_returns(looking, error))
		return false;
	return !defs->len ||
	       temporary_probes_add(looking->turn.capture.probes, defs, looking->returns, error);
}

static bool start_tracer(const struct survey *looking, function_tracer *tracer, GError **error)
{
	const struct session *session = looking->turn.session;
	if (!function_tracer_start(tracer, session->threads, !session->target->no_inherit, error))
		return false;
	for (guint i = 0; i < looking->returns->len; i++) {
		const struct event_tracepoint *point =
			&((const struct event *)looking->returns->pdata[i])->tracepoint;
		if (!function_tracer_add_event(tracer, point->kernel_group, point->kernel_name,
					       error))
			return false;
	}
	return !ends_with_syscall(looking->turn.asking) ||
	       function_tracer_add_event(tracer, "raw_syscalls", "sys_exit", error);
}

static bool trace_calls(struct survey *looking, GError **error)
{
	struct session *session = looking->turn.session;
	g_autoptr(function_tracer) tracer = function_tracer_new(looking->turn.capture.fs, error);
	looking->turn.asking->lacks_tracer = !tracer || !start_tracer(looking, tracer, error);
	if (looking->turn.asking->lacks_tracer || !session_open(session, error) ||
	    !session_start(session, error))
		return false;
	round_announce(&looking->turn);
	while (session_wait(session, NULL, 0, g_get_monotonic_time() + TICK_US) != SESSION_ENDED)
		function_tracer_drain(tracer, take_record, looking);
	session_stop(session);
	function_tracer_stop(tracer);
	function_tracer_drain(tracer, take_record, looking);
	return true;
}

bool survey_run(inquiry *asking, GError **error)
{
	g_autoptr(GHashTable) calls = g_hash_table_new_full(NULL, NULL, NULL, free_call);
	g_autoptr(GHashTable) examined =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GHashTable) root_names = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) returns = event_array_new();
	struct survey looking = { .calls = calls, examined, root_names, returns };
	struct round *turn = &looking.turn;
	round_begin(turn, asking);
	turn->capture.guard = temporary_guard_start();
	log_verbose("tracing all calls of the target");
	bool is_well = capture_tracefs(&turn->capture, error) && add_returns(&looking, error) &&
		       round_open(turn, SESSION_COUNT, error) &&
		       (!turn->session || trace_calls(&looking, error));
	return round_end(turn, is_well, error);
}
