#include "capture/traced_plan.h"

#include "probe/plan/go_calls.h"
#include "tracefs/check.h"

static bool has_untyped_result(const probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		const GArray *arguments =
			((const struct plan_site *)plan->sites->pdata[i])->arguments;
		for (guint j = 0; j < arguments->len; j++) {
			const struct plan_argument *meaning =
				&g_array_index(arguments, struct plan_argument, j);
			if (meaning->is_result && meaning->kind == VALUE_KIND_RAW)
				return true;
		}
	}
	return false;
}

/* NULL if one of the @more arguments cannot be read. Without a type, a result may not exist. */
static probe_plan *plan_with(target *opened, const probe_spec *spec, const char *more,
			     const struct plan_options *options)
{
	g_autofree char *given = probe_spec_format(spec);
	g_autofree char *text = g_strconcat(given, " ", more, NULL);
	g_autoptr(GError) ignored = NULL;
	g_autoptr(probe_spec) longer = probe_spec_parse(text, &ignored);
	g_autoptr(probe_plan) plan =
		longer ? probe_plan_new(opened, longer, options, &ignored) : NULL;
	return plan && !has_untyped_result(plan) ? g_steal_pointer(&plan) : NULL;
}

probe_plan *traced_plan_new(target *opened, const probe_spec *spec, struct plan_options options,
			    GError **error)
{
	options.computed = options.strings = options.entries = true;
	bool lacks_result = spec->point.position == POSITION_RETURN;
	for (unsigned i = 0; i < spec->argument_count; i++)
		lacks_result &= spec->arguments[i].kind != ARGUMENT_RETVAL;
	bool is_bare = lacks_result && !spec->argument_count;

	probe_plan *plan =
		lacks_result
			? plan_with(opened, spec, is_bare ? "$params $retval" : "$retval", &options)
			: NULL;
	if (!plan && is_bare)
		plan = plan_with(opened, spec, "$params", &options);
	return plan ? plan : probe_plan_new(opened, spec, &options, error);
}

static void add_hidden(struct plan_site *site, const char *name, const char *fetch,
		       const char *type)
{
	struct fetch_argument argument = { (char *)name, (char *)fetch, (char *)type };
	plan_site_add_argument(site, &argument,
			       (struct plan_argument){ .expression = g_strdup(fetch), .scale = 1 });
}

static const char *pointer_type(const target *opened)
{
	return opened->arch->address_size == sizeof(uint32_t) ? "x32" : "x64";
}

static bool is_always_valid(const char *fetch)
{
	static const char *const bases[] = { "%sp", "%ip", "%pc", "$stack", NULL };
	return fetch[0] == '\\' || g_strv_contains(bases, fetch);
}

GPtrArray *traced_plan_list_pointers(const struct fetch_argument *argument)
{
	GPtrArray *pointers = g_ptr_array_new_with_free_func(g_free);
	/* The last step of a string fails visibly. */
	bool skips = argument->type && g_str_has_suffix(argument->type, "string");
	const char *start = argument->fetch, *end = start + strlen(start);
	for (; (*start == '+' || *start == '-') && end[-1] == ')'; skips = false) {
		start = strchr(start, '(') + 1;
		g_autofree char *inner = g_strndup(start, (gsize)(--end - start));
		if (!skips && !is_always_valid(inner))
			g_ptr_array_add(pointers, g_steal_pointer(&inner));
	}
	return pointers;
}

static void add_pointers(struct plan_site *site, const target *opened)
{
	g_autoptr(GHashTable) added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0, count = site->def->arguments->len; i < count; i++) {
		g_autoptr(GPtrArray) pointers =
			traced_plan_list_pointers(probe_def_argument(site->def, i));
		for (guint j = 0; j < pointers->len; j++) {
			g_autofree char *name =
				g_strdup_printf(HIDDEN_PREFIX "%u", g_hash_table_size(added));
			if (site->def->arguments->len < PROBE_MOST_ARGUMENTS &&
			    g_hash_table_add(added, g_strdup(pointers->pdata[j])))
				add_hidden(site, name, pointers->pdata[j], pointer_type(opened));
		}
	}
}

static bool is_stack_move(const struct plan_site *site)
{
	return site->step == CALL_STACK_LEAVES || site->step == CALL_STACK_ARRIVES;
}

/* A goroutine starts with the two bounds of its stack. All sites of an event need the same fields.
 */
static void add_goroutine(struct plan_site *site, target *opened, bool watches_moves)
{
	const char *goroutine = "\\0", *stack_end = "\\0";
	if (!target_is_program(opened) || opened->arch == &arch_i386 ||
	    !elf_file_is_go(opened->image->code))
		return;
	if (is_stack_move(site)) {
		stack_end = "+8(+8(%sp))";
	} else if (!watches_moves && go_find_goroutine(opened, site)) {
		goroutine = opened->arch == &arch_arm64 ? "%x28" : "%r14";
		stack_end = opened->arch == &arch_arm64 ? "+8(%x28)" : "+8(%r14)";
	}
	add_hidden(site, HIDDEN_GOROUTINE, goroutine, "x64");
	add_hidden(site, HIDDEN_STACK_END, stack_end, "x64");
}

/* Returns whether @plan needs them, and has got them. */
static bool add_stack_moves(probe_plan *plan, target *opened)
{
	const struct plan_site *entry = NULL;
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (site->role == ROLE_PAIRED_ENTRY &&
		    go_find_goroutine(opened, site) == GOROUTINE_IN_THREAD)
			entry = site;
	}
	g_autoptr(GPtrArray) moves = entry ? go_place_stack_moves(opened) : NULL;
	for (guint i = 0; moves && i < moves->len; i++) {
		struct plan_site *move = moves->pdata[i];
		move->def->group = g_strdup(entry->def->group);
		probe_plan_add(plan, move);
	}
	return moves && moves->len;
}

static const struct plan_site *find_return(const probe_plan *plan, const struct plan_site *entry)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (plan_site_ends_call(site) && site->function_address == entry->function_address)
			return site;
	}
	return NULL;
}

/* A probe on the first instruction, for arguments that are only read once the stack has moved. */
static struct plan_site *new_anchor(const struct plan_site *entry, target *opened)
{
	probe_def *def = target_place(opened, entry->function_address, NULL);
	if (!def)
		return NULL;
	def->group = g_strdup(entry->def->group);
	def->event = g_strdup(entry->def->event);
	struct plan_site *anchor = plan_site_new(def, ROLE_PAIRED_ENTRY, entry->function_address);
	anchor->function_address = entry->function_address;
	anchor->is_shared = entry->is_shared;
	return anchor;
}

/* Whether the stack pointer at @entry is no longer that of the call's first instruction. */
static bool has_moved(const probe_plan *plan, const target *opened, const struct plan_site *entry)
{
	if (entry->role != ROLE_PAIRED_ENTRY || entry->step || entry->is_at_call ||
	    entry->address == entry->function_address || go_ends_stack_check(opened, entry))
		return false;
	const struct plan_site *end = find_return(plan, entry);
	return end && entry->address != end->address;
}

static void add_frames(probe_plan *plan, target *opened, bool watches_moves)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		if (!site->step && (site->role == ROLE_ENTRY || site->role == ROLE_INSIDE))
			continue;
		bool is_late = has_moved(plan, opened, site);
		struct plan_site *anchor = is_late ? new_anchor(site, opened) : NULL;
		if (anchor)
			probe_plan_add(plan, anchor);
		else if (!is_late)
			add_hidden(site, HIDDEN_FRAME, is_stack_move(site) ? "+0(+8(%sp))" : "%sp",
				   pointer_type(opened));
		add_goroutine(site, opened, watches_moves);
	}
}

/* In an event of their own, they need neither arguments nor stacks, and no filter drops them. */
static void set_silent_steps_apart(const probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		if (!call_step_is_silent(site->step))
			continue;
		plan_site_drop_arguments(site);
		plan_site_add_condition(site);
		g_array_set_size(site->omissions, 0);
		g_free(site->def->event);
		site->def->event = g_strdup(HIDDEN_PREFIX "step");
	}
}

static int compare_roles(const void *left, const void *right)
{
	return ((*(struct plan_site *const *)left)->role == ROLE_PAIRED_ENTRY) -
	       ((*(struct plan_site *const *)right)->role == ROLE_PAIRED_ENTRY);
}

void traced_plan_prepare(probe_plan *plan, target *opened)
{
	bool watches_moves = add_stack_moves(plan, opened);
	set_silent_steps_apart(plan);
	add_frames(plan, opened, watches_moves);
	/* Events are disabled in order, so no return is seen whose entry no longer was. */
	g_ptr_array_sort(plan->sites, compare_roles);
	for (guint i = 0; i < plan->sites->len; i++) {
		g_autofree char *index = g_strdup_printf("\\%u", i);
		if (plan->sites->len > 1)
			add_hidden(plan->sites->pdata[i], HIDDEN_SITE, index, "u32");
		add_pointers(plan->sites->pdata[i], opened);
	}
}
