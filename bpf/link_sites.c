#include "bpf/link_sites.h"

#include "bpf/kernel_offsets.h"
#include "bpf/links.h"
#include "probe/plan/hazards.h"

/* What ftrace saves. Since Linux 6.14, the rest of the registers that a link shows is rubbish. */
static const char *const entry_registers[] = { "di", "si", "dx", "cx", "r8", "r9",
					       "ax", "sp", "bp", "ip", NULL };
static const char *const return_registers[] = { "sp", "ax", "dx", "ip", NULL };

/* The sites at the entry or the return of one kernel function. */
struct function_sites {
	GPtrArray *sites;
	bool is_entangled; /* Their order matters, and links do not keep one. */
};

bool site_runs_last(const struct hit_site *site)
{
	return site->role == HIT_END ||
	       (site->role == HIT_POINT && plan_site_ends_call(site->planned));
}

static bool is_other_register(const expr *node, const void *names)
{
	return node->op == EXPR_ENTRY_REGISTER ||
	       (node->op == EXPR_REGISTER &&
		!g_strv_contains(names, arch_register_name(&arch_x86_64, (unsigned)node->number)));
}

static bool lacks_register(const expr *tree, const char *const *names)
{
	return tree && expr_any(tree, is_other_register, names);
}

static bool reads_only(const struct hit_site *site, const char *const *names)
{
	for (guint i = 0; i < site->reads->len; i++)
		if (lacks_register(hit_site_read(site, i)->value, names) ||
		    lacks_register(hit_site_read(site, i)->length, names))
			return false;
	return !lacks_register(site->condition, names) && !lacks_register(site->frame, names);
}

static bool is_return(const struct hit_site *site)
{
	return site->planned->def->is_return;
}

static bool is_at_kernel_function(const struct hit_site *site)
{
	return site->opened && !hit_site_is_user(site) && hit_site_arch(site) == &arch_x86_64 &&
	       site->planned->address == site->planned->function_address && site->planned->symbol &&
	       !site->planned->symbol_offset && !function_is_hazard(site->planned->symbol);
}

/* The kernel takes a function's own address too, but then searches a module's symbols for it. */
static unsigned measure_padding(const struct hit_site *site)
{
	static const uint8_t endbr[ENDBR_BYTES] = { 0xf3, 0x0f, 0x1e, 0xfa };
	elf_file *code = hit_site_code(site);
	struct bytes first =
		code ? elf_file_bytes_at(code, site->planned->address) : (struct bytes){ 0 };
	return first.size >= sizeof(endbr) && !memcmp(first.data, endbr, sizeof(endbr))
		       ? ENDBR_BYTES
		       : 0;
}

static void free_function(void *data)
{
	g_ptr_array_unref(((struct function_sites *)data)->sites);
	g_free(data);
}

static void add_to_function(GHashTable *functions, uint64_t address, const struct hit_site *site)
{
	struct function_sites *own = g_hash_table_lookup(functions, GSIZE_TO_POINTER(address));
	if (!own) {
		own = g_new0(struct function_sites, 1);
		own->sites = g_ptr_array_new();
		g_hash_table_insert(functions, GSIZE_TO_POINTER(address), own);
	}
	for (guint i = 0; i < own->sites->len; i++) {
		const struct hit_site *other = own->sites->pdata[i];
		own->is_entangled |=
			other->table == site->table && is_return(other) == is_return(site);
	}
	own->is_entangled |= site->role == HIT_SAVE_REGISTERS || site->planned->step;
	g_ptr_array_add(own->sites, (void *)site);
}

static bool fits_link(const struct hit_site *site)
{
	return reads_only(site, is_return(site) ? return_registers : entry_registers);
}

/* The first entry that has its own return among @sites. */
static void choose_call(const GPtrArray *sites, struct linked_site *chosen)
{
	for (guint i = 0; i < sites->len * sites->len; i++) {
		const struct hit_site *entry = sites->pdata[i / sites->len];
		const struct hit_site *end = sites->pdata[i % sites->len];
		if (entry->table != end->table || is_return(entry) || !is_return(end) ||
		    !fits_link(entry) || !fits_link(end))
			continue;
		chosen[entry->index].way = chosen[end->index].way = ATTACH_CALLS;
		return;
	}
}

/*
 * A link takes a function once. Some kernels that have sessions show a return a wrong stack
 * pointer; a session keeps the right one from the entry.
 */
static void choose_for_function(const GPtrArray *sites, bool has_sessions, bool may_use_sessions,
				struct linked_site *chosen)
{
	if (may_use_sessions)
		choose_call(sites, chosen);
	bool is_taken[2] = { false, false };
	for (guint i = 0; i < sites->len; i++) {
		const struct hit_site *site = sites->pdata[i];
		if (chosen[site->index].way || is_taken[is_return(site)] || !fits_link(site) ||
		    (is_return(site) && has_sessions && !reads_only(site, return_registers + 1)))
			continue;
		is_taken[is_return(site)] = true;
		chosen[site->index].way = is_return(site) ? ATTACH_RETURNS : ATTACH_ENTRIES;
	}
}

static bool choose_in_kernel(const hit_tables *tables, struct binding *known,
			     struct linked_site *chosen, GError **error)
{
	g_autoptr(GHashTable) functions = g_hash_table_new_full(NULL, NULL, NULL, free_function);
	bool has_calls = false;
	for (guint i = 0; i < tables->sites->len; i++) {
		const struct hit_site *site = tables->sites->pdata[i];
		if (!is_at_kernel_function(site))
			continue;
		if (!binding_find_address(known, site, &chosen[i].address, error))
			return false;
		chosen[i].padding = measure_padding(site);
		add_to_function(functions, chosen[i].address, site);
		has_calls |= is_return(site) && (site->role != HIT_POINT || site->reads->len);
	}
	if (!g_hash_table_size(functions) || !links_have_type(LINK_KPROBE_MULTI))
		return true;
	bool has_sessions = has_calls && links_have_type(LINK_KPROBE_SESSION);
	bool may_use_sessions = has_sessions && kernel_find_session_calls(&known->session_calls);
	GHashTableIter each;
	g_hash_table_iter_init(&each, functions);
	for (struct function_sites *own; g_hash_table_iter_next(&each, NULL, (void **)&own);)
		if (!own->is_entangled)
			choose_for_function(own->sites, has_sessions, may_use_sessions, chosen);
	return true;
}

/*
 * One site of each file stays an event. That checks the file and keeps writers out of it while it
 * is probed (events/probed_files.h), which a link would not.
 */
static void choose_in_file(const GPtrArray *sites, struct linked_site *chosen)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < sites->len; i++) {
		const probe_def *def = ((const struct hit_site *)sites->pdata[i])->planned->def;
		if (def->is_return || def->place.ref_counter)
			return;
		if (!g_hash_table_add(seen, GSIZE_TO_POINTER(def->place.offset)))
			g_hash_table_add(repeated, GSIZE_TO_POINTER(def->place.offset));
	}
	if (g_hash_table_size(seen) == g_hash_table_size(repeated))
		return;
	bool has_event = false;
	for (guint i = 0; i < sites->len; i++) {
		const struct hit_site *site = sites->pdata[i];
		uint64_t offset = site->planned->def->place.offset;
		if (has_event || g_hash_table_contains(repeated, GSIZE_TO_POINTER(offset)))
			chosen[site->index] = (struct linked_site){ ATTACH_PROGRAM, offset };
		else
			has_event = true;
	}
}

static void choose_in_programs(const hit_tables *tables, struct linked_site *chosen)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							    (GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < tables->sites->len; i++) {
		struct hit_site *site = tables->sites->pdata[i];
		if (!hit_site_is_user(site))
			continue;
		char *path = site->planned->def->place.path;
		if (!g_hash_table_contains(files, path))
			g_hash_table_insert(files, path, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(files, path), site);
	}
	if (!g_hash_table_size(files) || !links_have_type(LINK_UPROBE_MULTI))
		return;
	GHashTableIter each;
	g_hash_table_iter_init(&each, files);
	for (GPtrArray *sites; g_hash_table_iter_next(&each, NULL, (void **)&sites);)
		choose_in_file(sites, chosen);
}

struct linked_site *link_sites_choose(const hit_tables *tables, struct link_choice choice,
				      struct binding *known, GError **error)
{
	g_autofree struct linked_site *chosen = g_new0(struct linked_site, tables->sites->len + 1);
	if (tables->sites->len <= FEW_SITES)
		return g_steal_pointer(&chosen);
	if (choice.in_programs)
		choose_in_programs(tables, chosen);
	return !choice.in_kernel || choose_in_kernel(tables, known, chosen, error)
		       ? g_steal_pointer(&chosen)
		       : NULL;
}
