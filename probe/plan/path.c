#include "probe/plan/path.h"

#include "base/error.h"
#include "base/text.h"
#include "code/exits.h"
#include "dwarf/sites/entry_sites.h"
#include "probe/plan/entries.h"
#include "probe/resolve/function.h"
#include "probe/resolve/source_text.h"

enum {
	MAX_LINES_NAMED = 24,
	MAX_CALLERS_NAMED = 6,
};

struct candidate {
	struct site site;
	struct passing passing;
};

struct path_job {
	struct planner planner;
	path_plan *plan;
	GArray *bodies; /* The struct site of each entry that is not inlined. */
	GArray *candidates;
};

static void clear_stop(void *stop)
{
	g_array_unref(((struct path_stop *)stop)->passings);
}

void path_plan_free(path_plan *plan)
{
	if (!plan)
		return;
	g_array_unref(plan->stops);
	g_ptr_array_unref(plan->lines);
	g_ptr_array_unref(plan->unfollowed);
	g_free(plan);
}

static const struct path_line *line_of(const struct path_job *job, const line_source *source,
				       const GPtrArray *text, unsigned number)
{
	GPtrArray *lines = job->plan->lines;
	for (guint i = lines->len; i--;) {
		const struct path_line *known = lines->pdata[i];
		if (known->number == number && known->path == source->path)
			return known;
	}
	struct path_line added = { source->path, number,
				   text && number - 1 < text->len ? text->pdata[number - 1]
								  : NULL };
	g_ptr_array_add(lines, g_memdup2(&added, sizeof(added)));
	return lines->pdata[lines->len - 1];
}

static bool is_only_brace(const struct path_line *line)
{
	return line->text && !line->text[strspn(line->text, " \t{}")];
}

static void give_up(const struct path_job *job, const struct path_line *line)
{
	if (!is_only_brace(line) && !g_ptr_array_find(job->plan->unfollowed, line, NULL))
		g_ptr_array_add(job->plan->unfollowed, (void *)line);
}

/* A part that the compiler has split off is in the call's own frame, unless a body calls it. */
static bool has_own_frame(const struct path_job *job, const struct die *function)
{
	debug_info *info = job->planner.target->debug;
	uint64_t entry = 0;
	bool is_called = false;
	function_entry(info, function, &entry);
	for (guint i = 0; i < job->bodies->len; i++)
		if (die_equal(&g_array_index(job->bodies, struct site, i).function, function))
			return false;
	for (guint i = 0; i < job->bodies->len; i++) {
		const struct flow *flow = flow_of(
			info, debug_info_body(
				      info, &g_array_index(job->bodies, struct site, i).function));
		is_called |= !flow;
		for (guint k = 0; flow && k < graph_size(flow_graph(flow)); k++) {
			const struct graph_node *node = graph_node(flow_graph(flow), k);
			is_called |= node->kind == INSTRUCTION_CALL && node->target == entry;
		}
	}
	return is_called;
}

/* NULL if the kernel would refuse it, or its hits could not be told from those of other calls. */
static struct plan_site *place(const struct path_job *job, const struct candidate *one)
{
	struct site bare = one->site;
	bare.condition = (struct condition){ 0 };
	bare.frame = bare.function;
	struct plan_site *planned = planner_place(
		&job->planner, &bare, one->passing.kind == PASSING_ENTRY ? ROLE_ENTRY : ROLE_INSIDE,
		site_place(&bare));
	if (!planned->def || !planned->frame)
		g_clear_pointer(&planned, plan_site_free);
	return planned;
}

static bool add_candidate(const struct path_job *job, struct site site, enum passing_kind kind,
			  const struct path_line *line)
{
	struct candidate added = { site, { kind, line, site.condition.test } };
	struct plan_site *trial = place(job, &added);
	if (!trial)
		return false;
	plan_site_free(trial);
	g_array_append_val(job->candidates, added);
	return true;
}

static bool add_entry(const struct path_job *job, struct site entry, const struct path_line *line,
		      GError **error)
{
	target *opened = job->planner.target;
	bool may_loop = site_may_start_loop(opened, &entry);
	g_autoptr(graph) flow = may_loop ? target_graph(opened, &entry, NULL) : NULL;
	g_autoptr(GArray) loops = flow ? exits_find_loops(flow, NULL) : NULL;
	struct site first = entry;
	first.moved_to = arrival_find_probeable(&job->planner, &entry);
	bool is_placed = (loops || !may_loop) && add_candidate(job, first, PASSING_ENTRY, line);
	for (guint i = 0; is_placed && loops && i < loops->len; i++) {
		const struct function_exit *jump = &g_array_index(loops, struct function_exit, i);
		entry.address = jump->address;
		entry.condition = jump->condition;
		is_placed = add_candidate(job, entry, PASSING_JUMP_BACK, NULL);
	}
	return is_placed || error_set(error, ERROR_REFUSED,
				      "cannot follow %s: its entry cannot be probed exactly",
				      job->planner.spec->point.function);
}

static bool add_source(const struct path_job *job, const line_source *source, GError **error)
{
	struct line_query query = line_query_of(job->planner.target, true);
	g_autoptr(GArray) sites = site_array_new();
	g_autoptr(GArray) inexact = g_array_new(FALSE, FALSE, sizeof(unsigned));
	const GPtrArray *text = line_sites_add_own(&query, source, sites, inexact);
	for (guint i = 0; i < job->bodies->len; i++) {
		const struct site *entry = &g_array_index(job->bodies, struct site, i);
		if (entry->position.line == source->declared &&
		    !g_strcmp0(entry->position.path, source->path) &&
		    !add_entry(job, *entry, line_of(job, source, text, source->declared), error))
			return false;
	}
	for (guint i = 0; i < inexact->len; i++)
		give_up(job, line_of(job, source, text, g_array_index(inexact, unsigned, i)));
	for (guint i = 0; i < sites->len; i++) {
		const struct site *site = &g_array_index(sites, struct site, i);
		const struct path_line *line = line_of(job, source, text, site->position.line);
		if (!is_only_brace(line) && (has_own_frame(job, &site->function) ||
					     !add_candidate(job, *site, PASSING_LINE, line)))
			give_up(job, line);
	}
	return true;
}

/* What depends on a branch comes after what starts at it. */
static int stage_of(const struct candidate *one)
{
	if (one->passing.kind != PASSING_LINE)
		return one->passing.kind == PASSING_ENTRY ? 0 : 3;
	return one->passing.test ? 2 : 1;
}

static int compare_numbers(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_numbers(site_place(&a->site), site_place(&b->site));
	order = order ? order : stage_of(a) - stage_of(b);
	return order ? order : compare_numbers(a->site.position.line, b->site.position.line);
}

/* Lines at one instruction go by their numbers, but GCC's marks say better, as round a loop. */
static void order_by_marks(struct candidate *all, guint count)
{
	for (guint i = 0; i < count; i++) {
		for (guint k = i + 1; k < count && all[i].site.view != VIEW_LAST; k++) {
			const struct site *one = &all[i].site, *other = &all[k].site;
			if (stage_of(&all[i]) != stage_of(&all[k]) || other->view == VIEW_LAST ||
			    (one->address == other->address ? one->view <= other->view
							    : other->address != site_place(other)))
				continue;
			struct candidate earlier = all[k];
			all[k] = all[i];
			all[i] = earlier;
		}
	}
}

static void add_field(struct plan_site *planned, const char *name, const expr *value)
{
	struct plan_field added = { .field = { g_strdup(name), .type = { VALUE_INTEGER, 64 } },
				    .value = value };
	g_array_append_val(planned->fields, added);
}

static void add_stop(const struct path_job *job, struct candidate *all, guint count)
{
	order_by_marks(all, count);
	struct path_stop stop = { g_array_new(FALSE, FALSE, sizeof(struct passing)) };
	const expr *bits = expr_constant(0);
	unsigned reg;
	for (guint i = 0; i < count; i++) {
		g_array_append_val(stop.passings, all[i].passing);
		if (all[i].passing.test &&
		    arch_find_register(job->planner.target->arch, all[i].site.condition.reg, &reg))
			bits = expr_register(reg, 0);
	}
	struct plan_site *planned = place(job, all);
	planned->shows_frame = true;
	add_field(planned, PATH_STOP_FIELD, expr_constant(job->plan->stops->len));
	add_field(planned, PATH_BITS_FIELD, bits);
	probe_plan_add(job->planner.plan, planned);
	g_array_append_val(job->plan->stops, stop);
}

static void add_stops(const struct path_job *job)
{
	GArray *candidates = job->candidates;
	for (guint i = candidates->len; i--;) {
		const struct passing *one = &g_array_index(candidates, struct candidate, i).passing;
		if (g_ptr_array_find(job->plan->unfollowed, one->line, NULL))
			g_array_remove_index(candidates, i);
	}
	g_array_sort(candidates, compare_candidates);
	struct candidate *all = (void *)candidates->data;
	for (guint start = 0, end = 0; start < candidates->len; start = end) {
		while (end < candidates->len &&
		       site_place(&all[end].site) == site_place(&all[start].site))
			end++;
		add_stop(job, &all[start], end - start);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct path_line *a = *(void *const *)left, *b = *(void *const *)right;
	int order = strcmp(a->path, b->path);
	return order ? order : compare_numbers(a->number, b->number);
}

static void note_unfollowed(const struct path_job *job)
{
	GPtrArray *lines = job->plan->unfollowed;
	g_ptr_array_sort(lines, compare_lines);
	g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < lines->len; i++)
		g_ptr_array_add(
			numbers,
			g_strdup_printf("%u", ((struct path_line *)lines->pdata[i])->number));
	g_autofree char *list = text_list(numbers, MAX_LINES_NAMED);
	if (lines->len)
		probe_plan_note(
			job->planner.plan,
			"The paths of %s leave out line%s %s, which cannot be probed exactly.",
			job->planner.spec->point.function, text_plural(lines->len), list);
}

static bool find_bodies(const struct path_job *job, const GArray *instances, GError **error)
{
	const char *name = job->planner.spec->point.function;
	g_autoptr(GArray) entries = entry_sites_find(job->planner.target->debug, instances);
	g_autoptr(GPtrArray) callers = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < entries->len; i++) {
		const struct site *entry = &g_array_index(entries, struct site, i);
		if (entry->function.unit->language == DW_LANG_Go)
			return error_set(error, ERROR_UNSUPPORTED,
					 "--path cannot follow Go code, whose stacks move");
		if (die_equal(&entry->frame, &entry->function)) {
			g_array_append_val(job->bodies, *entry);
			continue;
		}
		g_autofree char *caller = function_display_name(&entry->function);
		if (caller && !g_ptr_array_find_with_equal_func(callers, caller, g_str_equal, NULL))
			g_ptr_array_add(callers, g_steal_pointer(&caller));
	}
	g_autofree char *list = text_list(callers, MAX_CALLERS_NAMED);
	if (!job->bodies->len) {
		error_set(error, ERROR_REFUSED, "cannot follow %s: it exists only as inlined code",
			  name);
		return error_hint(error, "Probe its lines, or follow a caller: %s", list);
	}
	if (callers->len && !job->planner.options->no_inlines)
		probe_plan_note(job->planner.plan,
				"The calls of %s that are inlined in %s are not shown.", name,
				list);
	return true;
}

path_plan *path_plan_new(target *opened, const probe_spec *spec, const struct plan_options *options,
			 probe_plan **probes, GError **error)
{
	const probe_point *point = &spec->point;
	g_autoptr(GArray) instances = resolve_instances(
		opened, &(struct function_query){ point->function, NULL, point->file }, error);
	if (!instances)
		return NULL;
	g_autoptr(path_plan) plan = g_new(path_plan, 1);
	*plan = (path_plan){ g_array_new(FALSE, FALSE, sizeof(struct path_stop)),
			     g_ptr_array_new_with_free_func(g_free), g_ptr_array_new() };
	g_array_set_clear_func(plan->stops, clear_stop);
	g_autoptr(probe_plan) sites = probe_plan_new_empty();
	g_autoptr(GArray) bodies = site_array_new();
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	struct path_job job = {
		{ opened, spec, options, sites, .event = (char *)"path" }, plan, bodies, candidates
	};
	if (!find_bodies(&job, instances, error))
		return NULL;
	g_autoptr(GPtrArray) sources = line_sources_of_functions(instances);
	for (guint i = 0; i < sources->len; i++)
		if (!add_source(&job, sources->pdata[i], error))
			return NULL;
	add_stops(&job);
	if (!plan->stops->len) {
		error_set(error, ERROR_NOT_FOUND, "the debug info has no lines for %s",
			  point->function);
		return NULL;
	}
	note_unfollowed(&job);
	*probes = g_steal_pointer(&sites);
	return g_steal_pointer(&plan);
}
