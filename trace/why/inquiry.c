#include "trace/why/inquiry.h"

#include <elf.h>

#include "base/error.h"
#include "base/log.h"
#include "events/signals.h"
#include "trace/why/survey.h"
#include "trace/why/watch.h"
#include "tracefs/probes.h"

enum {
	MAX_RUNS = 16
};

static bool check_privilege(const struct inquiry_options *options, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	return fs &&
	       tracefs_check_writable(
		       fs, options->image.kind == IMAGE_PROGRAM ? PROBE_USER : PROBE_KERNEL, error);
}

static bool check_file(target *opened, GError **error)
{
	if (opened->arch->machine != EM_X86_64)
		return error_set(error, ERROR_UNSUPPORTED,
				 "kp why can follow only the code of x86-64");
	if (!target_check_live(opened, error))
		return false;
	if (!target_is_program(opened))
		return opened->image->running ||
		       error_set(error, ERROR_NOT_FOUND, "%s is not loaded", opened->image->module);
	if (elf_file_is_go(opened->image->code))
		return error_set(error, ERROR_UNSUPPORTED,
				 "kp why cannot follow Go's errors, nor its stacks, which move");
	return image_need_debug(opened->image, error);
}

static bool check_root(inquiry *asking, const struct root *asked, GError **error)
{
	if (asking->options->error && asked->kind == RESULT_BOOLEAN)
		return error_set(error, ERROR_USAGE, "%s returns a bool, so --error cannot match",
				 asked->name);
	for (guint i = 0; asking->map->home->debug && i < asked->entries->len; i++) {
		const char *obstacle;
		struct address entry = { asked->opened,
					 g_array_index(asked->entries, uint64_t, i) };
		if (!atlas_routine(asking->map, entry, &obstacle))
			return error_set(error, ERROR_UNSUPPORTED, "%s %s", asked->name, obstacle);
	}
	return true;
}

static bool check_without_code(const inquiry *asking, GError **error)
{
	g_autoptr(GError) problem = NULL;
	if (asking->map->home->debug ||
	    survey_check_target(&asking->options->model->target, &problem))
		return true;
	image_need_debug(asking->map->home->image, error);
	error_hint(error, "Without it kp has to trace calls, but %s.", problem->message);
	return error_hint(error, "It can name the function for a command, or with -p or -t.");
}

static bool find_code(inquiry *asking, GError **error)
{
	const struct inquiry_options *options = asking->options;
	target *opened = target_set_get(asking->targets, options->image, error);
	target *home = !opened || options->image.kind != IMAGE_MODULE
			       ? opened
			       : target_set_get(asking->targets,
						(struct target_name){ IMAGE_KERNEL }, error);
	if (!home || !check_file(opened, error) || !check_file(home, error))
		return false;
	asking->map = atlas_new(asking->targets, home, error);
	if (!asking->map || !check_without_code(asking, error))
		return false;
	asking->all = suspects_new(asking->map);
	struct root *asked = options->name ? root_new(opened, options->name, error) : NULL;
	if (asked)
		g_ptr_array_add(asking->roots, asked);
	return !options->name || (asked && check_root(asking, asked, error));
}

inquiry *inquiry_new(const struct inquiry_options *options, GError **error)
{
	g_autoptr(inquiry) asking = g_new(inquiry, 1);
	*asking = (inquiry){ options, target_set_new(&options->model->search),
			     .returns = return_list_new(),
			     g_ptr_array_new_with_free_func((GDestroyNotify)root_free),
			     findings_new() };
	/* Reading a kernel takes a while, which a user without the privilege need not wait for. */
	bool is_program = options->image.kind == IMAGE_PROGRAM;
	bool is_ready = (is_program || check_privilege(options, error)) &&
			find_code(asking, error) &&
			(!is_program || check_privilege(options, error));
	return is_ready ? g_steal_pointer(&asking) : NULL;
}

void inquiry_free(inquiry *asking)
{
	if (!asking)
		return;
	workload_free(asking->workload);
	findings_free(asking->found);
	g_ptr_array_unref(asking->roots);
	return_list_free(asking->returns);
	suspects_free(asking->all);
	atlas_free(asking->map);
	target_set_free(asking->targets);
	g_free(asking);
}

/* Signals are held from the first round on. */
static bool was_interrupted(inquiry *asking)
{
	for (int number; !asking->signal && (number = signals_next());)
		asking->signal = number == SIGCHLD || number == SIGIO ? 0 : number;
	return asking->signal;
}

static bool needs_round(inquiry *asking)
{
	const struct inquiry_options *options = asking->options;
	const struct session_target *watched = &options->model->target;
	findings *found = asking->found;
	findings_settle(found);
	if (asking->is_over || was_interrupted(asking))
		return false;
	bool has_wishes = asking->map->wishes != asking->wishes_met;
	if (!watched->command)
		return has_wishes || watched->duration;
	if (!workload_has_ended(asking->workload))
		return true;
	/* A round that has joined a run late may have missed the failure. */
	if (!options->repeats || found->run + 1 == MAX_RUNS ||
	    !(has_wishes || (!asking->has_seen_start && findings_are_open(found))))
		return false;
	options->model->inform("Running %s again, with more probes.", watched->command[0]);
	g_clear_pointer(&asking->workload, workload_free);
	found->run++;
	found->unexplained = 0;
	asking->has_gaps = false;
	return true;
}

/* False only on an error. Without a survey, *@has_run stays false. */
static bool try_survey(inquiry *asking, bool *has_run, GError **error)
{
	g_autoptr(GError) problem = NULL;
	if (target_is_program(asking->map->home) ||
	    !survey_check_target(&asking->options->model->target, NULL))
		return true;
	*has_run = survey_run(asking, &problem);
	if (!*has_run && (!asking->lacks_tracer || !asking->map->home->debug)) {
		g_propagate_error(error, g_steal_pointer(&problem));
		return false;
	}
	if (!*has_run) {
		log_error(problem);
		g_clear_pointer(&asking->workload, workload_free);
		asking->is_over = false;
	}
	return true;
}

bool inquiry_run(inquiry *asking, GError **error)
{
	bool has_surveyed = false, has_code = asking->map->home->debug;
	if (!try_survey(asking, &has_surveyed, error))
		return false;
	/* The probes see what the tracer was too slow for. */
	bool lacks_suspects = !has_surveyed || (asking->has_gaps && !asking->map->wanted);
	for (guint i = 0; has_code && lacks_suspects && i < asking->roots->len; i++)
		inquiry_want_root(asking, asking->roots->pdata[i]);
	bool is_well = has_surveyed || watch_run(asking, error);
	while (is_well && needs_round(asking))
		is_well = has_code ? watch_run(asking, error) : survey_run(asking, error);
	findings_settle(asking->found);
	return is_well;
}
