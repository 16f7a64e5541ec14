#include "trace/why/round.h"

#include "base/error.h"
#include "base/text.h"
#include "events/tasks.h"

enum {
	/* How long a round goes on for further failures; longer if the command may be run again. */
	SETTLE_US = 200000,
	SETTLE_REPEATED_US = 5000000,
};

static GArray *copy_list(const GArray *list)
{
	return list ? g_array_copy((GArray *)list) : NULL;
}

static G_GNUC_PRINTF(1, 2) void say_nothing(G_GNUC_UNUSED const char *format, ...)
{
}

void round_begin(struct round *turn, inquiry *asking)
{
	const struct capture *model = asking->options->model;
	struct capture *capture = &turn->capture;
	*turn = (struct round){ asking };
	capture_init(capture, CAPTURE_SAMPLES);
	capture->target = model->target;
	capture->target.cpus = copy_list(model->target.cpus);
	capture->target.processes = copy_list(model->target.processes);
	capture->target.threads = copy_list(model->target.threads);
	capture->search = model->search;
	capture->targets = asking->targets;
	/* A capture refuses limits if it has no probe. */
	capture->plan_options.limits.depth = asking->roots->len ? 1 : 0;
	g_ptr_array_extend(capture->cgroups, model->cgroups, NULL, NULL);
	/* They would be about probes and values that the user has not asked for. */
	capture->warn = say_nothing;
	capture->inform = model->inform;
	capture->has_told_cost = true;
	asking->found->round++;
	asking->wishes_met = asking->map->wishes;
}

static bool is_running(pid_t task, bool is_process)
{
	struct task_status status;
	return task_read_status(task, &status) &&
	       (!status.is_zombie || (is_process && status.threads > 1));
}

static void add_descendants(GArray *processes)
{
	g_autoptr(GArray) all = tasks_list_processes();
	g_autoptr(GArray) parents = g_array_new(FALSE, FALSE, sizeof(pid_t));
	for (guint i = 0; i < all->len; i++) {
		struct task_status status = { 0 };
		task_read_status(g_array_index(all, pid_t, i), &status);
		g_array_append_val(parents, status.parent);
	}
	for (guint i = 0; i < processes->len; i++)
		for (guint k = 0; k < all->len; k++)
			if (g_array_index(parents, pid_t, k) == g_array_index(processes, pid_t, i))
				tasks_add(processes, g_array_index(all, pid_t, k));
}

/* Returns how many are left. */
static guint drop_ended(GArray **tasks, bool are_processes)
{
	for (guint i = *tasks ? (*tasks)->len : 0; i--;)
		if (!is_running(g_array_index(*tasks, pid_t, i), are_processes))
			g_array_remove_index(*tasks, i);
	if (*tasks && !(*tasks)->len)
		g_clear_pointer(tasks, g_array_unref);
	return *tasks ? (*tasks)->len : 0;
}

/* A command that runs already is watched as its processes are. False if none is left. */
static bool update_tasks(struct round *turn)
{
	struct session_target *watched = &turn->capture.target;
	struct workload *running = turn->asking->workload;
	if (running && workload_has_ended(running))
		return false;
	if (running && !session_target_has_tasks(watched) && !watched->all_cpus && !watched->cpus) {
		watched->processes = tasks_new();
		tasks_add(watched->processes, workload_pid(running));
		if (!watched->no_inherit)
			add_descendants(watched->processes);
	}
	if (running)
		watched->command = NULL;
	return !session_target_has_tasks(watched) ||
	       drop_ended(&watched->processes, true) + drop_ended(&watched->threads, false);
}

bool round_open(struct round *turn, enum session_mode mode, GError **error)
{
	inquiry *asking = turn->asking;
	struct session_target *watched = &turn->capture.target;
	gint64 now = g_get_monotonic_time();
	bool is_first = !asking->deadline;
	asking->has_seen_start = !asking->workload;
	if (!is_first && (now >= asking->deadline || !update_tasks(turn))) {
		asking->is_over |= !asking->workload || now >= asking->deadline;
		return true;
	}
	if (!is_first && watched->duration)
		watched->duration = asking->deadline - now;
	g_autoptr(GError) problem = NULL;
	/* A task may end between the look at it and this. */
	do {
		g_clear_error(&problem);
		turn->session = session_new(turn->capture.events, watched, mode, &problem);
	} while (!is_first && !watched->command && error_is(problem, ERROR_NOT_FOUND) &&
		 session_target_has_tasks(watched) && update_tasks(turn));
	if (!turn->session &&
	    (is_first || watched->command || !error_is(problem, ERROR_NOT_FOUND))) {
		g_propagate_error(error, g_steal_pointer(&problem));
		return false;
	}
	if (turn->session && asking->workload)
		turn->session->workload = g_steal_pointer(&asking->workload);
	return true;
}

void round_announce(const struct round *turn)
{
	inquiry *asking = turn->asking;
	const struct capture *model = asking->options->model;
	guint count = asking->map->wanted + asking->returns->functions->len;
	bool is_first = !asking->deadline;
	if (is_first)
		asking->deadline = model->target.duration
					   ? turn->session->started + model->target.duration
					   : G_MAXINT64;
	if (is_first && !model->target.command)
		model->inform("Waiting for a failure.%s",
			      model->target.duration ? "" : " Press Ctrl-C to stop.");
	else if (!is_first && !turn->capture.target.command)
		model->inform("Waiting for it to fail again, with %u probe%s.", count,
			      text_plural(count));
}

void round_consider_ending(struct round *turn)
{
	const inquiry *asking = turn->asking;
	const struct session_target *given = &asking->options->model->target;
	bool needs_more = asking->map->wishes != asking->wishes_met;
	if (turn->is_ending || (!needs_more && (given->command || given->duration)))
		return;
	turn->is_ending = true;
	gint64 *duration = &turn->capture.target.duration;
	gint64 until = g_get_monotonic_time() - turn->session->started +
		       (asking->options->repeats ? SETTLE_REPEATED_US : SETTLE_US);
	*duration = *duration ? MIN(*duration, until) : until;
}

bool round_end(struct round *turn, bool is_well, GError **error)
{
	inquiry *asking = turn->asking;
	struct session *session = turn->session;
	if (session) {
		if (is_well && session->rewritten)
			is_well = error_set(
				error, ERROR_BUSY,
				"a process is about to write to %s, so kp has removed its probes",
				session->rewritten);
		asking->signal = session->signal;
		asking->is_over |= session->signal || g_get_monotonic_time() >= asking->deadline ||
				   (!session->workload && !turn->is_ending);
		if (!session->rewritten)
			asking->workload = g_steal_pointer(&session->workload);
		session_free(session);
	}
	turn->capture.targets = NULL;
	return capture_end(&turn->capture, is_well ? error : NULL) && is_well;
}

struct root *inquiry_find_syscall(inquiry *asking, const char *name)
{
	for (guint i = 0; i < asking->roots->len; i++)
		if (g_str_equal(((const struct root *)asking->roots->pdata[i])->name, name))
			return asking->roots->pdata[i];
	struct root *asked = root_new(asking->map->home, name, NULL);
	if (asked)
		g_ptr_array_add(asking->roots, asked);
	return asked;
}

bool inquiry_takes(const inquiry *asking, const struct root *asked, uint64_t raw, int64_t *number)
{
	unsigned error = asking->options->error;
	return root_has_failed(asked, raw, number) && (!error || *number == -(int64_t)error);
}

void inquiry_want_root(inquiry *asking, const struct root *asked)
{
	unsigned error = asking->options->error;
	for (guint i = 0; i < asked->entries->len; i++) {
		const char *obstacle;
		struct address entry = { asked->opened,
					 g_array_index(asked->entries, uint64_t, i) };
		struct routine *code = atlas_routine(asking->map, entry, &obstacle);
		if (code && !routine_op(code, code->first_probe)->is_wanted)
			suspects_add_routine(asking->all, code,
					     error ? -(uint64_t)error : ANY_FAILURE);
	}
}
