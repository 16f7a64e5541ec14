/* Return probes: where one is safe, what stands in for it elsewhere, and how it gets parameters. */
#include "probe/arguments.h"
#include "probe/plan_sites.h"

static void leave_out(const struct planner *planner, const struct site *site, const char *code,
		      const char *reason, const char *hint)
{
	struct plan_site *planned = plan_site_at(planner->target, site, ROLE_RETURN);
	plan_site_omit(planned, NULL, code, reason)->hint = g_strdup(hint);
	probe_plan_add(planner->plan, planned);
}

static GArray *code_pieces(target *opened, const struct site *entry)
{
	GArray *pieces = g_array_new(FALSE, FALSE, sizeof(struct code));
	struct list_entry range;
	for (struct list_walk walk = entry->function.unit ? die_ranges(&entry->function)
							  : (struct list_walk){ 0 };
	     list_next(&walk, &range);) {
		struct code code = { opened->arch->machine, range.low,
				     elf_file_bytes_at(opened->image->code, range.low) };
		code.bytes.size = MIN(code.bytes.size, range.high - range.low);
		g_array_append_val(pieces, code);
	}
	struct code whole = target_code(opened, entry->address);
	const struct symbol *symbol = symbol_table_at(opened->symbols, entry->address);
	if (!pieces->len && symbol && symbol->size)
		g_array_append_val(pieces, whole);
	return pieces;
}

static bool is_within(const GArray *pieces, uint64_t address)
{
	for (guint i = 0; i < pieces->len; i++)
		if (address - g_array_index(pieces, struct code, i).address <
		    g_array_index(pieces, struct code, i).bytes.size)
			return true;
	return false;
}

/* The addresses of the function's return instructions. */
static GArray *find_returns(target *opened, const struct site *entry, bool *has_tail_call,
			    GError **error)
{
	g_autoptr(GArray) pieces = code_pieces(opened, entry);
	g_autoptr(GArray) returns = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (guint i = 0; i < pieces->len; i++) {
		g_autoptr(GArray) exits =
			instruction_exits(&g_array_index(pieces, struct code, i), error);
		if (!exits)
			return NULL;
		for (guint k = 0; k < exits->len; k++) {
			const struct code_exit *way = &g_array_index(exits, struct code_exit, k);
			if (way->kind == EXIT_RETURN)
				g_array_append_val(returns, way->address);
			else if (way->kind == EXIT_INDIRECT_JUMP)
				*has_tail_call = true;
			else if (!is_within(pieces, way->target))
				*has_tail_call |= !symbol_is_cold_piece(
					symbol_starting_at(opened->symbols, way->target));
		}
	}
	return g_steal_pointer(&returns);
}

/* A function with several return instructions gets its paired entry with the first. */
static void add_exit(const struct planner *planner, const struct site *entry, enum site_role role,
		     uint64_t address, bool is_first)
{
	target *opened = planner->target;
	struct site settled = *entry;
	planner_settle(planner, &settled);
	struct plan_site *planned = planner_place(planner, entry, role, address);
	struct plan_site *paired =
		planner_place(planner, &settled, ROLE_PAIRED_ENTRY, settled.address);
	struct argument_job job = { opened,
				    planner->options,
				    planner->plan,
				    { planned, entry,
				      role == ROLE_RETURN ? MOMENT_RETURN : MOMENT_PROBE },
				    .entry = { paired, &settled },
				    .is_return = true };
	if (!target_is_program(opened) && opened->features.entry_arguments &&
	    !planner->options->unsaved)
		job.saved = (struct receiver){ planned, entry, MOMENT_SAVED_ENTRY };
	if (planned->def && !paired->def) {
		plan_site_free(planned);
		probe_plan_add(planner->plan, paired);
		return;
	}
	if (planned->def)
		arguments_add(&job, planner->spec, planner->read);
	if (job.used_saved && !planner->options->entries)
		probe_plan_note(
			planner->plan,
			"The kernel saves the parameters at the entry, so they are in the return event. "
			"What they point to is read at the return.");
	bool needs_entry = planned->def && is_first &&
			   (paired->def->arguments->len || planner->options->entries);
	if (needs_entry && !planner->options->entries && !planner->options->unsaved)
		probe_plan_note(
			planner->plan,
			"%s cannot save parameters for a return, so they are in a second event, "
			"NAME__entry. kp report --latency pairs the two; kp trace shows them on one line "
			"if you give it the probe, not the events.",
			target_is_program(opened) ? "A uprobe" : "This kernel");
	if (needs_entry)
		probe_plan_add(planner->plan, paired);
	else
		plan_site_free(paired);
	probe_plan_add(planner->plan, planned);
}

static void add_return_instructions(const struct planner *planner, const struct site *entry,
				    enum return_hazard hazard)
{
	g_autoptr(GError) error = NULL;
	bool has_tail_call = false;
	g_autoptr(GArray) returns =
		hazard == RETURN_NO_CALLER
			? NULL
			: find_returns(planner->target, entry, &has_tail_call, &error);
	if (!returns || !returns->len) {
		g_autofree char *reason = g_strdup_printf(
			"a return probe could break the program: %s", return_hazard_reason(hazard));
		leave_out(
			planner, entry, "unsafe-return", reason,
			error ? error->message
			: returns
				? "It has no return instruction to probe instead. Probe its caller."
				: NULL);
		return;
	}
	probe_plan_note(
		planner->plan,
		"A return probe could break the program: %s. So the return instructions are probed "
		"instead, which misses a call that ends %sin an exception, panic or longjmp.",
		return_hazard_reason(hazard), has_tail_call ? "in a tail call, or " : "");
	for (guint i = 0; i < returns->len; i++)
		add_exit(planner, entry, ROLE_RETURN_INSTRUCTION,
			 g_array_index(returns, uint64_t, i), !i);
}

void planner_add_return(const struct planner *planner, const struct site *entry)
{
	target *opened = planner->target;
	if (entry->function.unit && !die_equal(&entry->frame, &entry->function)) {
		leave_out(planner, entry, "inlined",
			  "the call is inlined, so it has no return to probe",
			  "Probe the line of its return statement, or the return of its caller.");
		return;
	}
	if (entry->kind != SITE_ENTRY) {
		leave_out(planner, entry, "not-entry",
			  "a return probe needs the entry of a function", NULL);
		return;
	}
	enum return_hazard hazard =
		target_is_program(opened)
			? unwinding_hazard(target_unwinding(opened), entry->address)
			: RETURN_SAFE;
	if (hazard == RETURN_SAFE)
		add_exit(planner, entry, ROLE_RETURN, entry->address, true);
	else
		add_return_instructions(planner, entry, hazard);
}
