#include "probe/plan/returns.h"

#include "code/exits.h"
#include "elf/demangle.h"
#include "probe/plan/arguments.h"
#include "probe/plan/entries.h"
#include "probe/plan/inlined_returns.h"

#define URETPROBE_HINT "--uretprobe needs no decoding, but has risks of its own: see --help."

enum {
	/* Each costs a probe at its entry and at each exit, whoever calls it. */
	MAX_FOLLOWED_FUNCTIONS = 32,
	MAX_FOREIGN_ROUNDS = 4,
};

/* The ways out of one function. */
struct ways {
	GArray *exits;	     /* struct function_exit; NULL if they cannot all be probed. */
	GArray *loops;	     /* Its jumps to its own entry; NULL if they cannot all be watched. */
	bool is_jumped_into; /* So the calls of other functions leave by them too. */
	bool has_foreign;    /* Some lie in other functions, into whose middle it jumps. */
	failure why;
};

struct returns {
	struct planner *planner;
	GHashTable *ways;     /* struct ways, by the address of the entry. */
	GHashTable *events;   /* The name of the event of each entry in the request, by address. */
	GHashTable *followed; /* "CHAIN ADDRESS" for each function that has its steps. */
	uint64_t anchor;      /* Any address of code. */
};

/* One function of the request. */
struct origin {
	struct returns *returns;
	const struct site *entry;
	const char *event;
	unsigned chain;
	GArray *pending; /* The functions (uint64_t) that its calls are followed into. */
};

static void ways_free(void *data)
{
	struct ways *ways = data;
	g_clear_pointer(&ways->exits, g_array_unref);
	g_clear_pointer(&ways->loops, g_array_unref);
	failure_clear(&ways->why);
	g_free(ways);
}

static bool all_are_allowed(const struct planner *planner, const GArray *exits, failure *why)
{
	for (guint i = 0; i < exits->len; i++)
		if (!site_is_allowed(planner->target,
				     g_array_index(exits, struct function_exit, i).address,
				     planner->options, why))
			return false;
	return true;
}

/* Returns whether @exits lead into the middle of any function, and adds its code to @pieces. */
static bool add_foreign_pieces(const target *opened, const GArray *exits, GArray *pieces)
{
	guint before = pieces->len;
	for (guint i = 0; i < exits->len; i++) {
		uint64_t inner = g_array_index(exits, struct function_exit, i).inner_target;
		struct code extent = function_map_extent(opened->functions, inner);
		if (inner && extent.bytes.size)
			g_array_append_val(pieces, extent);
	}
	return pieces->len > before;
}

static GArray *find_exits(const struct planner *planner, uint64_t address, struct ways *ways,
			  graph **flow, GError **error)
{
	target *opened = planner->target;
	struct site entry = site_at_address(opened->debug, address);
	g_autoptr(GArray) pieces = target_pieces(opened, &entry);
	for (unsigned round = 0;; round++) {
		graph_free(*flow);
		*flow = function_map_graph(opened->functions, address, pieces, error);
		g_autoptr(GArray) exits =
			*flow ? exits_find(opened->functions, *flow, error) : NULL;
		if (exits && !round && (!entry.function.unit || site_is_assembly(&entry)))
			ways->is_jumped_into =
				function_map_is_jumped_into(opened->functions, *flow, UINT64_MAX);
		if (!exits || !planner->options->follows || planner->options->shared ||
		    round == MAX_FOREIGN_ROUNDS || !add_foreign_pieces(opened, exits, pieces))
			return g_steal_pointer(&exits);
		ways->has_foreign = true;
	}
}

static const struct ways *find_ways(const struct returns *returns, uint64_t address)
{
	struct ways *ways = g_hash_table_lookup(returns->ways, GSIZE_TO_POINTER(address));
	if (ways)
		return ways;
	ways = g_new0(struct ways, 1);
	g_hash_table_insert(returns->ways, GSIZE_TO_POINTER(address), ways);
	const struct planner *planner = returns->planner;
	g_autoptr(GError) error = NULL;
	g_autoptr(graph) flow = NULL;
	g_autoptr(GArray) exits = find_exits(planner, address, ways, &flow, &error);
	g_autoptr(GArray) loops = exits ? exits_find_loops(flow, NULL) : NULL;
	if (!exits)
		failure_set(&ways->why, FAILURE_UNSAFE_RETURN, "%.*s",
			    (int)strcspn(error->message, "\n"), error->message);
	if (exits && all_are_allowed(planner, exits, &ways->why))
		ways->exits = g_steal_pointer(&exits);
	if (loops && all_are_allowed(planner, loops, NULL))
		ways->loops = g_steal_pointer(&loops);
	return ways;
}

/* Either site may be NULL. What it would have read is then dropped. */
static bool add_arguments(struct planner *planner, const struct site *entry, struct plan_site *end,
			  const struct arrival *arrival, struct plan_site *paired)
{
	target *opened = planner->target;
	bool replaces_address = !target_is_program(opened) || planner->options->uretprobe;
	struct site settled = *entry;
	if (!arrival)
		planner_settle(planner, &settled);
	const struct site *start = arrival ? &arrival->site : &settled;
	struct plan_site *spare_end =
		end ? NULL
		    : planner_place_anyhow(planner, entry,
					   replaces_address ? ROLE_RETURN
							    : ROLE_RETURN_INSTRUCTION);
	struct plan_site *spare_start =
		paired ? NULL : planner_place_anyhow(planner, start, ROLE_PAIRED_ENTRY);
	struct argument_job job = {
		opened,
		planner->options,
		planner->plan,
		.main = { end ? end : spare_end, entry,
			  replaces_address ? MOMENT_RETURN : MOMENT_PROBE },
		.entry = { paired ? paired : spare_start, start },
		.is_return = true,
	};
	if (!target_is_program(opened) && opened->features.entry_arguments &&
	    !planner->options->backend)
		job.saved = (struct receiver){ job.main.planned, entry, MOMENT_SAVED_ENTRY };
	if (job.main.planned->def && job.entry.planned->def)
		arguments_add(&job, planner->spec, planner->read);
	plan_site_free(spare_end);
	plan_site_free(spare_start);
	return job.used_saved;
}

static void note_entry_event(const struct planner *planner)
{
	if (planner->options->backend)
		return;
	probe_plan_note(
		planner->plan,
		"%s cannot save parameters for a return, so they are in a second event, "
		"NAME__entry. kp report --latency pairs the two; kp trace shows them on one line "
		"if you give it the probe, not the events.",
		target_is_program(planner->target) ? "A uprobe" : "This kernel");
}

static bool reads_parameters(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind != ARGUMENT_RETVAL &&
		    (spec->arguments[i].kind != ARGUMENT_RAW ||
		     strstr(spec->arguments[i].base, "$arg")))
			return true;
	return false;
}

/* Whether the request needs the time of the entry, or has something that only that can read. */
static bool needs_entry(struct planner *planner, const arrivals *found)
{
	if (planner->options->entries)
		return true;
	const struct arrival *first = &g_array_index(found->places, struct arrival, 0);
	struct plan_site *trial = planner_place_anyhow(planner, &first->site, ROLE_PAIRED_ENTRY);
	add_arguments(planner, &found->entry, NULL, first, trial);
	bool reads = trial->fields->len;
	plan_site_free(trial);
	return reads;
}

/* If the kernel would refuse one, it stops there. */
static bool add_paired_entries(struct planner *planner, const arrivals *found)
{
	for (guint i = 0; i < found->places->len; i++) {
		const struct arrival *place = &g_array_index(found->places, struct arrival, i);
		struct plan_site *paired = arrival_place(planner, place, ROLE_PAIRED_ENTRY);
		bool is_placed = paired->def;
		if (is_placed)
			add_arguments(planner, found->is_folded ? &place->site : &found->entry,
				      NULL, place, paired);
		probe_plan_add(planner->plan, paired);
		if (!is_placed)
			return false;
	}
	note_entry_event(planner);
	return true;
}

static void add_replacing_probe(struct planner *planner, const arrivals *found, bool has_entry)
{
	const struct site *entry = &found->entry;
	struct plan_site *planned = planner_place(planner, entry, ROLE_RETURN, entry->address);
	if (planned->def && has_entry && !add_paired_entries(planner, found)) {
		plan_site_free(planned);
		return;
	}
	if (planned->def && add_arguments(planner, entry, planned, NULL, NULL))
		probe_plan_note(
			planner->plan,
			"The kernel saves the parameters at the entry, so they are in the return event. "
			"What they point to is read at the return.");
	probe_plan_add(planner->plan, planned);
}

static struct plan_site *add_step(const struct origin *origin, const struct function_exit *way,
				  enum site_role role, enum call_step step)
{
	struct planner *planner = origin->returns->planner;
	struct site site = *origin->entry;
	site.condition = way->condition;
	struct plan_site *planned = planner_place(planner, &site, role, way->address);
	planned->step = step;
	planned->chain = step ? origin->chain : 0;
	if (role == ROLE_TAIL_CALL && way->callee_name) {
		planned->callee = demangle(way->callee_name, DEMANGLE_NAME);
		planned->callee = planned->callee ? planned->callee : g_strdup(way->callee_name);
	}
	if (planned->def && !call_step_is_silent(step))
		add_arguments(planner, origin->entry, planned, NULL, NULL);
	if (planned->def && role == ROLE_TAIL_CALL)
		plan_site_drop_arguments(planned);
	probe_plan_add(planner->plan, planned);
	return planned;
}

/* Whether the calls that go on at @callee will be followed there. */
static bool follow(struct origin *origin, uint64_t callee)
{
	struct returns *returns = origin->returns;
	const struct planner *planner = returns->planner;
	g_autofree char *key = g_strdup_printf("%u %" G_GINT64_MODIFIER "x", origin->chain, callee);
	if (g_hash_table_contains(returns->followed, key))
		return true;
	if (!planner->options->follows || origin->pending->len >= MAX_FOLLOWED_FUNCTIONS ||
	    !find_ways(returns, callee)->exits || !find_ways(returns, callee)->loops ||
	    !site_is_allowed(planner->target, callee, planner->options, NULL))
		return false;
	g_hash_table_add(returns->followed, g_steal_pointer(&key));
	g_array_append_val(origin->pending, callee);
	return true;
}

static void add_exits(struct origin *origin, const GArray *exits, bool is_followed)
{
	for (guint i = 0; i < exits->len; i++) {
		const struct function_exit *way = &g_array_index(exits, struct function_exit, i);
		/* One return would end two calls of the event, and can be only one hit. */
		bool is_own_kind = !g_strcmp0(
			g_hash_table_lookup(origin->returns->events, GSIZE_TO_POINTER(way->callee)),
			origin->event);
		if (way->way == EXIT_BY_TAIL_CALL && way->callee && !is_own_kind &&
		    follow(origin, way->callee))
			add_step(origin, way, ROLE_RETURN_INSTRUCTION,
				 is_followed ? CALL_JUMP_ON : CALL_JUMP);
		else
			add_step(origin, way,
				 way->way == EXIT_BY_RETURN ? ROLE_RETURN_INSTRUCTION
							    : ROLE_TAIL_CALL,
				 is_followed ? CALL_END : CALL_NO_STEP);
	}
}

static void add_followed(struct origin *origin)
{
	for (guint i = 0; i < origin->pending->len; i++) {
		uint64_t address = g_array_index(origin->pending, uint64_t, i);
		const struct ways *ways = find_ways(origin->returns, address);
		add_step(origin, &(struct function_exit){ .address = address },
			 ROLE_RETURN_INSTRUCTION, CALL_ARRIVE);
		for (guint k = 0; k < ways->loops->len; k++)
			add_step(origin, &g_array_index(ways->loops, struct function_exit, k),
				 ROLE_RETURN_INSTRUCTION, CALL_JUMP_ON);
		add_exits(origin, ways->exits, true);
	}
}

/* Functions whose returns have one event and read the same can share the steps that follow them,
 * unless one @is_apart. */
static unsigned choose_chain(const struct returns *returns, const struct site *entry, bool is_apart)
{
	struct planner *planner = returns->planner;
	struct site anywhere = *entry;
	anywhere.address = is_apart ? entry->address + 1 : returns->anchor;
	struct plan_site *trial = planner_place_anyhow(planner, &anywhere, ROLE_RETURN_INSTRUCTION);
	add_arguments(planner, entry, trial, NULL, NULL);
	g_autofree char *definition = trial->def ? plan_site_identify(trial) : g_strdup("");
	/* What is kept from an entry belongs to that one function. */
	g_autofree char *purpose = g_strdup_printf("%s %" G_GINT64_MODIFIER "x", definition,
						   trial->can_save_entry ? entry->address : 0);
	plan_site_free(trial);
	return planner_number_chain(planner, purpose);
}

static bool has_tail_call(const GArray *exits)
{
	for (guint i = 0; i < exits->len; i++)
		if (g_array_index(exits, struct function_exit, i).way == EXIT_BY_TAIL_CALL)
			return true;
	return false;
}

/* Whether its exits end other calls too, which only steps can tell from its own. */
static bool shares_exits(const struct ways *ways)
{
	return ways->is_jumped_into || ways->has_foreign;
}

/* Marks the calls of the functions that were folded into this one, which CALL_BEGIN passes by. */
static void add_marks(const struct origin *origin, const arrivals *found)
{
	for (guint i = 1; i < found->places->len; i++) {
		const struct arrival *mark = &g_array_index(found->places, struct arrival, i);
		struct function_exit call = { .address = mark->address,
					      .condition = mark->site.condition };
		add_step(origin, &call, ROLE_RETURN_INSTRUCTION, CALL_JUMP)->stack_shift =
			mark->stack_shift;
	}
}

static void add_own_exits(struct returns *returns, const arrivals *found, const struct ways *ways)
{
	const struct site *entry = &found->entry;
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool follows = returns->planner->options->follows;
	bool is_followed = follows && !entry->is_shared && (shares_exits(ways) || found->is_folded);
	struct origin origin = {
		.returns = returns,
		.entry = entry,
		.event = g_hash_table_lookup(returns->events, GSIZE_TO_POINTER(entry->address)),
		.pending = pending,
	};
	if (is_followed || (follows && has_tail_call(ways->exits)))
		origin.chain = choose_chain(returns, entry, found->is_folded);
	if (found->is_folded)
		add_marks(&origin, found);
	if (is_followed) {
		struct function_exit first = { .address = arrival_find_probeable(returns->planner,
										 entry) };
		add_step(&origin, &first, ROLE_RETURN_INSTRUCTION, CALL_BEGIN);
	}
	add_exits(&origin, ways->exits, is_followed);
	add_followed(&origin);
}

/* A folded function's code is followed from each of its calls, as from a tail call. */
static void add_folded_exits(struct returns *returns, const arrivals *found)
{
	for (guint i = 0; i < found->places->len; i++) {
		const struct arrival *place = &g_array_index(found->places, struct arrival, i);
		g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		struct origin origin = { returns, &place->site, "",
					 choose_chain(returns, &place->site, false), pending };
		struct function_exit call = { .address = place->address,
					      .condition = place->site.condition };
		follow(&origin, place->site.address);
		add_step(&origin, &call, ROLE_RETURN_INSTRUCTION, CALL_JUMP)->stack_shift =
			place->stack_shift;
		add_followed(&origin);
	}
}

static bool check_entry(struct planner *planner, const struct site *entry)
{
	target *opened = planner->target;
	if (entry->function.unit && !die_equal(&entry->frame, &entry->function))
		return false;
	if (entry->kind != SITE_ENTRY ||
	    (target_is_program(opened) &&
	     entry->address == elf_file_header(opened->image->code)->e_entry))
		planner_leave_out(
			planner, entry, ROLE_RETURN, FAILURE_NOT_ENTRY,
			"a return probe needs the entry of a function, where calls arrive", NULL);
	else
		return true;
	return false;
}

/* NULL if the function is left out: no return is better than some of them. */
static const struct ways *need_ways(const struct returns *returns, const struct site *entry)
{
	const struct ways *ways = find_ways(returns, entry->address);
	g_autofree char *reason =
		ways->exits
			? NULL
			: g_strconcat("not all of its returns can be probed: ", ways->why.reason,
				      NULL);
	if (!ways->exits)
		planner_leave_out(returns->planner, entry, ROLE_RETURN, FAILURE_UNSAFE_RETURN,
				  reason, URETPROBE_HINT);
	else if (!ways->exits->len)
		planner_leave_out(returns->planner, entry, ROLE_RETURN, FAILURE_UNSAFE_RETURN,
				  "it never returns", "Probe its entry.");
	return ways->exits && ways->exits->len ? ways : NULL;
}

static void refuse_shared_exits(const struct planner *planner, const struct site *entry)
{
	planner_leave_out(
		planner, entry, ROLE_RETURN, FAILURE_SHARED,
		"the calls of other functions leave by its returns too",
		planner->options->follows
			? "To count them all, add --shared."
			: "kp trace can tell the calls apart, and with BPF so can kp stat and kp record.\n"
			  "To count them all, add --shared.");
}

/* Whether the steps that a function needs at its own first instruction can be put there. */
static bool can_follow_from_entry(const struct planner *planner, const arrivals *found,
				  const struct ways *ways)
{
	uint64_t first = found->entry.address;
	if (found->is_folded && found->kind == ARRIVE_AT_CALLS)
		return ways->loops &&
		       site_is_allowed(planner->target, first, planner->options, NULL) &&
		       g_array_index(ways->exits, struct function_exit, 0).address != first;
	first = arrival_find_probeable(planner, &found->entry);
	return site_is_allowed(planner->target, first, planner->options, NULL) &&
	       g_array_index(ways->exits, struct function_exit, 0).address != first;
}

static void add_return_instructions(struct returns *returns, arrivals *found, bool has_entry)
{
	struct planner *planner = returns->planner;
	const struct ways *ways = need_ways(returns, &found->entry);
	if (!ways)
		return;
	if ((found->is_folded || shares_exits(ways)) &&
	    !(planner->options->follows && can_follow_from_entry(planner, found, ways))) {
		if (!planner->options->shared) {
			refuse_shared_exits(planner, &found->entry);
			return;
		}
		found->entry.is_shared = true;
		for (guint i = 0; i < found->places->len; i++)
			g_array_index(found->places, struct arrival, i).site.is_shared = true;
	}
	if (has_entry && !add_paired_entries(planner, found))
		return;
	if (found->is_folded && found->kind == ARRIVE_AT_CALLS)
		add_folded_exits(returns, found);
	else
		add_own_exits(returns, found, ways);
}

static void add_return(struct returns *returns, const struct site *entry)
{
	struct planner *planner = returns->planner;
	bool replaces_address = !target_is_program(planner->target) || planner->options->uretprobe;
	if (!check_entry(planner, entry))
		return;
	bool may_need_entry = planner->options->entries || reads_parameters(planner->spec);
	g_auto(arrivals) found = { 0 };
	if (!arrivals_find(planner, entry, may_need_entry || replaces_address, &found))
		return;
	bool has_entry = may_need_entry && needs_entry(planner, &found);
	if (replaces_address)
		add_replacing_probe(planner, &found, has_entry);
	else
		add_return_instructions(returns, &found, has_entry);
}

/* Only definitions need this said. A temporary probe says it at each such hit. */
static void note_tail_calls(const struct planner *planner)
{
	for (guint i = 0; !planner->options->conditions && i < planner->plan->sites->len; i++) {
		const struct plan_site *site = planner->plan->sites->pdata[i];
		if (site->role == ROLE_TAIL_CALL)
			probe_plan_note(
				planner->plan,
				"A call that ends in a tail call has no result yet, and is a hit of NAME__tail. kp's "
				"commands take that event with NAME__return; perf and ftrace need both names.");
		if (site->condition.reg)
			probe_plan_note(
				planner->plan,
				"A conditional jump has the fields kp__bits and kp__test, by which kp's commands "
				"leave out the hits where it is not taken. perf and ftrace show those too.");
	}
}

void planner_add_returns(struct planner *planner, const GArray *entries)
{
	g_autoptr(GHashTable) ways = g_hash_table_new_full(NULL, NULL, NULL, ways_free);
	g_autoptr(GHashTable) events = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) followed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct returns returns = { planner, ways, events, followed,
				   g_array_index(entries, struct site, 0).address };
	for (guint i = 0; i < entries->len; i++) {
		const struct site *entry = &g_array_index(entries, struct site, i);
		if (!site_is_inlined(entry))
			g_hash_table_insert(events, GSIZE_TO_POINTER(entry->address),
					    planner_event_stem(planner, entry));
	}
	for (guint i = 0; i < entries->len; i++) {
		add_return(&returns, &g_array_index(entries, struct site, i));
		if (planner->target->debug)
			debug_info_shed_pages(planner->target->debug);
	}
	planner_add_inlined_returns(planner, entries,
				    planner->options->entries || reads_parameters(planner->spec));
	note_tail_calls(planner);
}
