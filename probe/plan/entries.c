#include "probe/plan/entries.h"

#include "base/text.h"
#include "code/exits.h"
#include "elf/disassembler.h"
#include "probe/plan/arguments.h"
#include "probe/resolve/folded_calls.h"
#include "probe/resolve/resolve.h"

enum {
	/* Each reads the whole file, and a pattern may match thousands of folded functions. */
	MAX_CALL_SEARCHES = 64
};

/* One function that was asked for. */
struct wanted {
	struct planner *planner;
	struct site body; /* The entry of the code that it runs, as that was linked. */
	uint64_t address; /* Its own: that of the body, or of its thunk. */
	GArray *folded;	  /* All the functions that share the body, or NULL if none is a rival. */
};

static void wanted_clear(struct wanted *function)
{
	g_clear_pointer(&function->folded, g_array_unref);
}

void arrivals_clear(arrivals *found)
{
	g_clear_pointer(&found->places, g_array_unref);
}

static const struct folded_function *folded_at(const struct wanted *function, guint index)
{
	return &g_array_index(function->folded, struct folded_function, index);
}

static bool is_meant(const struct wanted *function, const struct folded_function *one)
{
	const struct site *site = &function->body;
	if (site->kind == SITE_ENTRY && !site_is_inlined(site) && one->address != function->address)
		return false;
	return function->address != site->address ||
	       folded_is_named(&function->planner->spec->point, site, one);
}

static bool reads_variables(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind != ARGUMENT_RAW)
			return true;
	return false;
}

/* A request may mean them all, as the instances of a template, if it does not need their types. */
static bool means_all_alike(const struct wanted *function)
{
	const struct planner *planner = function->planner;
	if (!site_is_inlined(&function->body) &&
	    (!planner->event || reads_variables(planner->spec)))
		return false;
	for (guint i = 0; i < function->folded->len; i++)
		if (!is_meant(function, folded_at(function, i)))
			return false;
	return true;
}

static bool has_thunk_at(const GArray *folded, uint64_t address)
{
	for (guint i = 0; folded && i < folded->len; i++)
		if (g_array_index(folded, struct folded_function, i).address == address)
			return true;
	return false;
}

static struct wanted find_rivals(struct planner *planner, const struct site *site)
{
	debug_info *info = planner->target->debug;
	struct wanted function = { planner, *site, site->address };
	struct die body = site->function;
	/* What GCC has folded makes the same calls, so the copies inlined in it are all wanted. */
	if (!info || planner->spec->point.kind == POINT_ADDRESS ||
	    (site_is_inlined(site) && !folding_has_aliases(info, &body)) ||
	    (!body.unit && !folding_find_thunk_target(info, site->address, &body)))
		return function;
	function.folded = folding_list(info, &body);
	if (!site->function.unit && has_thunk_at(function.folded, site->address))
		site_at_entry(info, &body, &body, &function.body);
	else if (!site->function.unit || (function.folded && means_all_alike(&function)))
		wanted_clear(&function);
	return function;
}

static struct site name_after(struct site site, const struct folded_function *one)
{
	site.function = site.frame = one->definition;
	site.position = die_declared_at(&one->definition);
	return site;
}

/* The body's entry, with the names and types of the function that the request means. */
static struct site name_entry(const struct wanted *function)
{
	const struct site *site = &function->body;
	for (guint i = 0; function->folded && i < function->folded->len; i++)
		if (site->kind == SITE_ENTRY && !site_is_inlined(site) &&
		    is_meant(function, folded_at(function, i)))
			return name_after(*site, folded_at(function, i));
	return *site;
}

/* @calls_failure is why the calls cannot be probed instead, or NULL. Returns false. */
static bool refuse_shared(const struct wanted *function, const char *what,
			  const char *calls_failure, const char *advice)
{
	g_autoptr(GString) hint = g_string_new(NULL);
	if (calls_failure)
		g_string_printf(hint, "kp cannot probe its calls instead: %s.\n", calls_failure);
	g_string_append_printf(hint, "%sTo count every hit of the shared code, add --shared.",
			       advice);
	struct site site = name_entry(function);
	planner_leave_out(function->planner, &site,
			  site.kind == SITE_ENTRY ? ROLE_ENTRY : ROLE_INSIDE, FAILURE_SHARED, what,
			  hint->str);
	return false;
}

static char *list_others(const struct wanted *function)
{
	struct site site = name_entry(function);
	return folded_list_others(&site, function->folded);
}

static bool refuse_folded(const struct wanted *function, const char *calls_failure)
{
	g_autofree char *others = list_others(function);
	g_autofree char *what = g_strdup_printf(
		"its code is also that of %s, as identical functions were folded into one", others);
	return refuse_shared(
		function, what, calls_failure,
		"To keep them apart, build with -fno-ipa-icf and link with --icf=none.\n");
}

static void note_function(const struct wanted *function, const char *rest)
{
	struct site site = name_entry(function);
	g_autofree char *name = site_function_name(function->planner->target, &site);
	probe_plan_note(function->planner->plan, "%s %s.", name ? name : "The function", rest);
}

static void note_shared(const struct wanted *function)
{
	g_autofree char *others = list_others(function);
	g_autofree char *rest =
		g_strdup_printf("shares its code with %s, whose hits count too", others);
	note_function(function, rest);
}

static void note_at_calls(const struct wanted *function, const arrivals *found, const char *cause)
{
	g_autofree char *rest =
		g_strdup_printf("%s, so it is probed at its %u call%s", cause, found->places->len,
				text_plural(found->places->len));
	note_function(function, rest);
}

static bool reads_stack(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind == ARGUMENT_RAW &&
		    g_regex_match_simple("%(sp|ip|pc|lr|x30)\\b|\\$(stack|arg)",
					 spec->arguments[i].base, G_REGEX_RAW, 0))
			return true;
	return false;
}

static bool probes_return(const struct planner *planner)
{
	return planner->spec->point.position == POSITION_RETURN;
}

/* That kind of return probe fires for whatever passes the function's first instruction. */
static bool replaces_return_address(const struct planner *planner)
{
	return probes_return(planner) &&
	       (planner->options->uretprobe || !target_is_program(planner->target));
}

static GArray *find_calls(const struct wanted *function, failure *why)
{
	if (function->planner->call_searches++ < MAX_CALL_SEARCHES)
		return incoming_calls_find(function->planner->target, &function->body,
					   function->folded, why);
	failure_set(why, FAILURE_SHARED, "it does that for %d functions at most",
		    MAX_CALL_SEARCHES);
	return NULL;
}

/* Adds the calls that are meant for @function; or with @step, the others as marks. */
static bool add_calls(const struct wanted *function, const GArray *calls, enum call_step step,
		      arrivals *found, failure *why)
{
	const struct planner *planner = function->planner;
	for (guint i = 0; i < calls->len; i++) {
		const struct incoming_call *call = &g_array_index(calls, struct incoming_call, i);
		if ((!call->callee || is_meant(function, call->callee)) != !step)
			continue;
		if (call->condition.reg && !planner->options->conditions)
			return failure_set(why, FAILURE_SHARED,
					   "one of them is a conditional jump");
		if (!site_is_allowed(planner->target, call->address, planner->options, NULL))
			return failure_set(why, FAILURE_SHARED,
					   "the kernel would refuse one of them");
		struct arrival place = {
			.site = call->callee && !step ? name_after(function->body, call->callee)
						      : found->entry,
			.address = call->address,
			.stack_shift =
				call->is_jump ? 0 : planner->target->arch->stack_arguments_offset,
			.step = step,
		};
		place.site.condition = call->condition;
		g_array_append_val(found->places, place);
	}
	return true;
}

static bool place_at_calls(const struct wanted *function, const GArray *calls, arrivals *found,
			   failure *why)
{
	found->kind = ARRIVE_AT_CALLS;
	if (reads_stack(function->planner->spec))
		return failure_set(why, FAILURE_SHARED,
				   "a raw fetch would read something else there");
	return add_calls(function, calls, CALL_NO_STEP, found, why) &&
	       (found->places->len || failure_set(why, FAILURE_SHARED, "it has none"));
}

static void place_at_entry(const struct wanted *function, struct site site, enum call_step step,
			   arrivals *found)
{
	struct arrival place = { site, arrival_find_probeable(function->planner, &site),
				 .step = step };
	g_array_append_val(found->places, place);
}

/* Whether all the calls of a function with a thunk pass through that. */
static bool has_only_its_thunk(const struct wanted *function, const GArray *calls)
{
	guint count = 0;
	for (guint i = 0; i < calls->len; i++)
		count += is_meant(function, g_array_index(calls, struct incoming_call, i).callee);
	return function->address != function->body.address && count == 1;
}

static bool tell_calls_apart(const struct wanted *function, const GArray *calls, arrivals *found,
			     failure *why)
{
	struct planner *planner = function->planner;
	if (replaces_return_address(planner))
		return failure_set(why, FAILURE_SHARED,
				   "the kernel's return probe must be at its first instruction");
	if (probes_return(planner) && !planner->options->follows)
		return failure_set(why, FAILURE_SHARED,
				   "only a temporary probe can follow a call to its return");
	found->is_folded = true;
	if (function->address != function->body.address ||
	    incoming_calls_are_all(planner->target, &function->body))
		return place_at_calls(function, calls, found, why);
	if (folded_has_twins(function->folded, function->address) ||
	    site_may_start_loop(planner->target, &function->body))
		return failure_set(why, FAILURE_SHARED,
				   "it may be called through a pointer, or from another file");
	if (!planner->options->follows)
		return failure_set(
			why, FAILURE_SHARED,
			"it may be called through a pointer, or from another file. A temporary "
			"probe, as of kp trace, can leave out the calls of the others");
	found->kind = ARRIVE_UNMARKED;
	place_at_entry(function, found->entry, CALL_ENTER, found);
	return add_calls(function, calls, CALL_JUMP, found, why);
}

static bool find_folded(const struct wanted *function, arrivals *found)
{
	g_auto(failure) why = { 0 };
	g_autoptr(GArray) calls = find_calls(function, &why);
	if (calls && has_only_its_thunk(function, calls)) {
		found->entry.address = function->address;
		place_at_entry(function, found->entry, CALL_NO_STEP, found);
		return true;
	}
	if (!calls || !tell_calls_apart(function, calls, found, &why))
		return refuse_folded(function, why.reason);
	g_autofree char *others = list_others(function);
	g_autofree char *cause = g_strconcat("shares its code with ", others, NULL);
	if (found->kind == ARRIVE_AT_CALLS)
		note_at_calls(function, found, cause);
	return true;
}

/* The struct function_exit of each jump back. NULL if there is one that cannot be watched. */
static GArray *find_loops(const struct planner *planner, const struct site *entry)
{
	const struct probe_point *point = &planner->spec->point;
	bool names_instruction = point->kind == POINT_ADDRESS || point->position == POSITION_OFFSET;
	g_autoptr(graph) flow = !names_instruction && site_may_start_loop(planner->target, entry)
					? target_graph(planner->target, entry, NULL)
					: NULL;
	return flow ? exits_find_loops(flow, NULL)
		    : g_array_new(FALSE, FALSE, sizeof(struct function_exit));
}

static bool mark_loops(const struct wanted *function, const GArray *loops, arrivals *found)
{
	const struct planner *planner = function->planner;
	if (!loops || !planner->options->follows)
		return false;
	for (guint i = 0; i < loops->len; i++)
		if (!site_is_allowed(planner->target,
				     g_array_index(loops, struct function_exit, i).address,
				     planner->options, NULL))
			return false;
	found->kind = ARRIVE_UNMARKED;
	place_at_entry(function, found->entry, CALL_ENTER, found);
	for (guint i = 0; i < loops->len; i++) {
		const struct function_exit *jump = &g_array_index(loops, struct function_exit, i);
		struct arrival mark = { found->entry, jump->address, .step = CALL_JUMP };
		mark.site.condition = jump->condition;
		g_array_append_val(found->places, mark);
	}
	return true;
}

static bool find_looping(const struct wanted *function, const GArray *loops, arrivals *found)
{
	const struct planner *planner = function->planner;
	g_auto(failure) why = { 0 };
	g_autoptr(GArray) calls = NULL;
	if (replaces_return_address(planner))
		failure_set(&why, FAILURE_SHARED,
			    "the kernel's return probe must be at that instruction");
	else if (mark_loops(function, loops, found))
		return true;
	else if (!incoming_calls_are_all(planner->target, &function->body))
		failure_set(&why, FAILURE_SHARED,
			    "it may be called through a pointer, or from another file");
	else
		calls = find_calls(function, &why);
	if (!calls || !place_at_calls(function, calls, found, &why))
		return refuse_shared(
			function,
			"a loop starts at its first instruction, so that runs more often than the function is called",
			why.reason,
			planner->options->conditions
				? ""
				: "A temporary probe, as of kp trace, can tell the two apart.\n");
	note_at_calls(function, found, "starts with a loop");
	return true;
}

static bool find_unfolded(const struct wanted *function, bool is_probed, arrivals *found)
{
	const struct planner *planner = function->planner;
	struct site site = function->body;
	planner_settle(planner, &site);
	bool is_first = site.address == function->body.address;
	g_autoptr(GArray) loops = is_probed && is_first ? find_loops(planner, &site) : NULL;
	bool starts_loop = is_probed && is_first && (!loops || loops->len);
	if (starts_loop && !planner->options->shared)
		return find_looping(function, loops, found);
	/* Only the definition that was linked knows where its prologue puts things. */
	if (is_first)
		site = found->entry;
	if (function->folded)
		note_shared(function);
	found->entry.is_shared = site.is_shared |= function->folded || starts_loop;
	place_at_entry(function, site, CALL_NO_STEP, found);
	return true;
}

bool arrivals_find(struct planner *planner, const struct site *entry, bool is_probed,
		   arrivals *found)
{
	struct wanted function = find_rivals(planner, entry);
	*found = (arrivals){ .places = g_array_new(FALSE, FALSE, sizeof(struct arrival)),
			     .entry = name_entry(&function) };
	bool is_found = function.folded && !planner->options->shared
				? find_folded(&function, found)
				: find_unfolded(&function, is_probed, found);
	wanted_clear(&function);
	return is_found;
}

/* Whether it is a NOP, or changes only vector registers, which no probe reads. */
static bool changes_nothing_read(const graph *flow, guint number)
{
	struct code code = graph_code(flow, number);
	struct x86_operation made;
	if (graph_node(flow, number)->is_padding && graph_node(flow, number)->runs_on)
		return true;
	return code.machine != EM_AARCH64 && graph_node(flow, number)->kind == INSTRUCTION_PLAIN &&
	       disassembler_read_operation(&code, &made) && !made.written &&
	       made.to.kind == X86_OPERAND_REGISTER && made.to.reg == X86_NO_REGISTER;
}

/* Some vector instructions and long NOPs take no uprobe. glibc's memset starts with one. */
uint64_t arrival_find_probeable(const struct planner *planner, const struct site *entry)
{
	target *opened = planner->target;
	const struct probe_point *point = &planner->spec->point;
	if (!target_is_program(opened) || point->kind == POINT_ADDRESS ||
	    point->position == POSITION_OFFSET ||
	    site_is_allowed(opened, entry->address, planner->options, NULL))
		return entry->address;
	g_autoptr(graph) flow = target_graph(opened, entry, NULL);
	for (guint at = flow ? graph_entry(flow) : NO_NODE, before;
	     at != NO_NODE && at + 1 < graph_size(flow) && changes_nothing_read(flow, at); at++) {
		uint64_t next = graph_node(flow, at + 1)->address;
		struct edge_walk ways_in = graph_predecessors(flow, at + 1);
		if (!edge_next(&ways_in, &before) || edge_next(&ways_in, &before) ||
		    function_map_is_jumped_into(opened->functions, flow, next + 1 - entry->address))
			break;
		if (site_is_allowed(opened, next, planner->options, NULL))
			return next;
	}
	return entry->address;
}

struct plan_site *arrival_place(struct planner *planner, const struct arrival *place,
				enum site_role role)
{
	struct plan_site *planned = planner_place(planner, &place->site, role, place->address);
	planned->is_at_call = place->address != place->site.address;
	planned->stack_shift = place->stack_shift;
	planned->step = place->step;
	if (planned->is_at_call || place->step) {
		const struct arch *arch = planner->target->arch;
		planned->frame = expr_register(arch->stack_pointer, arch->stack_arguments_offset);
		planned->can_save_entry = false;
	}
	if (place->step) {
		g_autofree char *purpose =
			g_strdup_printf("entry %" G_GINT64_MODIFIER "x", place->site.address);
		planned->chain = planner_number_chain(planner, purpose);
	}
	return planned;
}

static void add_entry(struct planner *planner, const struct site *entry)
{
	g_auto(arrivals) found = { 0 };
	if (!arrivals_find(planner, entry, true, &found))
		return;
	for (guint i = 0; i < found.places->len; i++) {
		const struct arrival *place = &g_array_index(found.places, struct arrival, i);
		struct plan_site *planned = arrival_place(planner, place, ROLE_ENTRY);
		struct argument_job job = { planner->target, planner->options, planner->plan,
					    .main = { planned, &place->site } };
		if (planned->def)
			arguments_add(&job, planner->spec, planner->read);
		probe_plan_add(planner->plan, planned);
	}
}

void planner_add_own_site(struct planner *planner, struct site site)
{
	if (site.kind == SITE_ENTRY &&
	    (!site.function.unit || die_equal(&site.frame, &site.function))) {
		add_entry(planner, &site);
		return;
	}
	struct wanted function = find_rivals(planner, &site);
	site.is_shared |= function.folded != NULL;
	if (function.folded && planner->options->shared)
		note_shared(&function);
	if (function.folded && !planner->options->shared)
		refuse_folded(&function, NULL);
	else
		planner_add_site(planner, site);
	wanted_clear(&function);
}
