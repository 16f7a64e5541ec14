#include "probe/plan/inlined_returns.h"

#include "dwarf/sites/body.h"
#include "dwarf/sites/folding.h"
#include "probe/plan/arguments.h"
#include "probe/plan/backend.h"
#include "probe/plan/inlined_exits.h"
#include "probe/resolve/source_text.h"

#define INLINED_HINT "Probe the line of its return statement, or the return of its caller."

enum {
	SITES_PER_COPY = 4 /* About. */
};

/* One inlined copy. */
struct copy {
	struct planner *planner;
	const struct site *entries;
	guint entry_count;
	unsigned number;
	bool has_entries;
	GPtrArray *sites; /* They join the plan together, or not at all. */
};

static bool names_result(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++) {
		g_autofree char *text = probe_argument_format(&spec->arguments[i]);
		if (!spec->arguments[i].is_implied && strstr(text, "$retval"))
			return true;
	}
	return false;
}

/* Why no copy can be probed, in words that follow "the call is inlined, and"; or NULL. */
static const char *check_request(const struct planner *planner, guint copies)
{
	const struct plan_options *options = planner->options;
	unsigned most = options->most_sites ? options->most_sites : PLAN_DEFAULT_MOST_SITES;
	if (!options->follows || !options->backend || !options->backend->is_general)
		return "only a temporary probe with BPF, as of kp trace, can find its end";
	if (options->uretprobe)
		return "so has no return address to replace";
	if (names_result(planner->spec))
		return "the debug info does not say where its result is";
	if (planner->spec->point.pattern)
		return "kp finds the end of such a call only for a function that is named in full";
	return copies > most / SITES_PER_COPY ? "there are too many copies to probe their ends"
					      : NULL;
}

/* Elsewhere the debug info gives only a copy's lowest address, which need not be its entry. */
static const char *check_function(target *opened, const struct site *entry)
{
	const struct unit *unit = entry->function.unit;
	struct line_query query = line_query_of(opened, true);
	if (!unit_is_c_or_cxx(unit))
		return "kp can find the end of such a call only in C and C++";
	if (!unit_is_from_gcc(unit) &&
	    body_is_optimized(debug_info_body(opened->debug, &entry->function)) &&
	    !(entry->position.path && query.reader.read(opened, entry->position.path, unit)))
		return "kp needs the source to find its end in code from clang";
	return folding_has_aliases(opened->debug, &entry->function) && target_is_program(opened)
		       ? "its caller may share its code with another function"
		       : NULL;
}

/* The frame is found as for a line, since the caller's is in use. */
static struct plan_site *add_site(const struct copy *copy, const struct site *site,
				  uint64_t address, enum site_role role)
{
	struct plan_site *planned = planner_place(copy->planner, site, ROLE_INSIDE, address);
	planned->role = role;
	planned->can_save_entry = false;
	planned->copy = copy->number;
	g_ptr_array_add(copy->sites, planned);
	return planned;
}

/* @end or @paired is NULL, and what that would have read is dropped. */
static void add_arguments(const struct copy *copy, const struct site *at_end, struct plan_site *end,
			  const struct site *entry, struct plan_site *paired)
{
	struct planner *planner = copy->planner;
	struct plan_site *spare = planner_place_anyhow(
		planner, entry, end ? ROLE_PAIRED_ENTRY : ROLE_RETURN_INSTRUCTION);
	struct argument_job job = { planner->target,
				    planner->options,
				    planner->plan,
				    .main = { end ? end : spare, at_end, MOMENT_PROBE },
				    .entry = { paired ? paired : spare, entry },
				    .is_return = true };
	if (job.main.planned->def && job.entry.planned->def)
		arguments_add(&job, planner->spec, planner->read);
	plan_site_free(spare);
}

static struct site site_at_end(const struct copy *copy, const struct inlined_exit *way)
{
	struct site site = *copy->entries;
	site.condition = way->condition;
	site.changes = way->changes;
	site.moved_to = 0;
	site.lacks_values = false;
	return site;
}

static void add_step(struct plan_site *planned, enum call_step step, unsigned chain)
{
	planned->step = chain ? step : CALL_NO_STEP;
	planned->chain = chain;
}

/* A longjmp may have taken the last call away, and left it open. */
static void add_reset(const struct copy *copy, unsigned chain)
{
	struct site nowhere = site_at_end(copy, &(struct inlined_exit){ 0 });
	uint64_t first;
	if (!target_is_program(copy->planner->target) ||
	    !function_entry(copy->planner->target->debug, &nowhere.function, &first))
		return;
	for (guint i = 0; i < copy->entry_count; i++)
		if (site_place(&copy->entries[i]) == first)
			return;
	add_step(add_site(copy, &nowhere, first, ROLE_RETURN_INSTRUCTION), CALL_ARRIVE, chain);
}

static void add_sites(const struct copy *copy, const GArray *exits)
{
	const struct inlined_exit *ways = (const void *)exits->data;
	g_autofree char *purpose = g_strdup_printf("copy %u", copy->number);
	unsigned chain = 0;
	for (guint i = 0; !chain && i < exits->len; i++)
		chain = ways[i].is_join ? planner_number_chain(copy->planner, purpose) : 0;
	if (chain)
		add_reset(copy, chain);
	for (guint i = 0; i < copy->entry_count; i++) {
		const struct site *entry = &copy->entries[i];
		struct site at_end = site_at_end(copy, ways);
		if (chain)
			add_step(add_site(copy, entry, site_place(entry), ROLE_RETURN_INSTRUCTION),
				 CALL_BEGIN, chain);
		if (copy->has_entries)
			add_arguments(copy, &at_end, NULL, entry,
				      add_site(copy, entry, site_place(entry), ROLE_PAIRED_ENTRY));
	}
	for (guint i = 0; i < exits->len; i++) {
		struct site at_end = site_at_end(copy, &ways[i]);
		struct plan_site *end =
			add_site(copy, &at_end, ways[i].address, ROLE_RETURN_INSTRUCTION);
		add_step(end, CALL_END, chain);
		add_arguments(copy, &at_end, end, copy->entries, NULL);
	}
}

static const char *plan_copy(struct copy *copy)
{
	struct planner *planner = copy->planner;
	g_autoptr(GArray) entries =
		g_array_append_vals(site_array_new(), copy->entries, copy->entry_count);
	const char *reason = check_function(planner->target, copy->entries);
	g_autoptr(GArray) exits =
		reason ? NULL
		       : inlined_exits_find(planner->target, entries, planner->options, &reason);
	if (!exits)
		return reason;
	copy->entries = (const void *)entries->data;
	copy->entry_count = entries->len;
	add_sites(copy, exits);
	for (guint i = 0; i < copy->sites->len; i++) {
		const struct plan_site *planned = copy->sites->pdata[i];
		if (!planned->def)
			return "the kernel would refuse a probe on its entry or an exit";
		if (!planned->frame)
			return "its caller's stack frame cannot be located";
	}
	while (copy->sites->len)
		probe_plan_add(planner->plan, g_ptr_array_steal_index(copy->sites, 0));
	return NULL;
}

static int compare_copies(const void *left, const void *right)
{
	const struct die *a = &((const struct site *)left)->frame;
	const struct die *b = &((const struct site *)right)->frame;
	if (a->unit != b->unit)
		return a->unit->number < b->unit->number ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static void leave_out(const struct planner *planner, const struct site *entry, const char *cause)
{
	g_autofree char *reason = g_strconcat("the call is inlined, and ", cause, NULL);
	planner_leave_out(planner, entry, ROLE_RETURN, FAILURE_INLINED, reason, INLINED_HINT);
}

void planner_add_inlined_returns(struct planner *planner, const GArray *entries, bool has_entries)
{
	g_autoptr(GArray) inlined = site_array_new();
	for (guint i = 0; i < entries->len; i++) {
		const struct site *entry = &g_array_index(entries, struct site, i);
		if (entry->function.unit && !die_equal(&entry->frame, &entry->function))
			g_array_append_val(inlined, *entry);
	}
	const char *obstacle = check_request(planner, inlined->len);
	for (guint i = inlined->len; i--;) {
		const struct site *entry = &g_array_index(inlined, struct site, i);
		if (!obstacle && !entry->frame.unit) {
			leave_out(planner, entry,
				  "the debug info does not show which copy this is");
			g_array_remove_index(inlined, i);
		}
	}
	for (guint i = 0; obstacle && i < inlined->len; i++)
		leave_out(planner, &g_array_index(inlined, struct site, i), obstacle);
	if (obstacle || !inlined->len)
		return;
	g_array_sort(inlined, compare_copies);
	const struct site *all = (const void *)inlined->data;
	unsigned done = 0;
	for (guint start = 0, end = 0; start < inlined->len; start = end) {
		while (end < inlined->len && !compare_copies(&all[start], &all[end]))
			end++;
		g_autoptr(GPtrArray) sites =
			g_ptr_array_new_with_free_func((GDestroyNotify)plan_site_free);
		const char *reason = plan_copy(&(struct copy){ planner, &all[start], end - start,
							       done + 1, has_entries, sites });
		if (reason)
			leave_out(planner, &all[start], reason);
		done += !reason;
		debug_info_shed_pages(planner->target->debug);
	}
}
