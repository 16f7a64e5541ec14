/*
 * A call may reach a Go function through a wrapper or directly, so only a probe on the function
 * itself sees each call once. The exception is a wrapper into which the function was inlined: it
 * never calls the function, and so stands in for it.
 */
#include "probe/resolve/go_entries.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "elf/go_code.h"
#include "probe/resolve/go_name.h"

static bool open_table(const target *opened, struct go_table *table)
{
	return target_is_program(opened) &&
	       go_table_open(table, opened->image->code, opened->symbols);
}

void go_skip_stack_check(const target *opened, struct site *site)
{
	if (site->kind != SITE_ENTRY || site_is_inlined(site) || !target_is_program(opened) ||
	    !elf_file_is_go(opened->image->code))
		return;
	uint64_t after = go_code_stack_check(opened->image->code, site->address).end;
	if (after != site->address) {
		site->address = after;
		site->view = VIEW_LAST;
	}
}

bool go_is_wrapper(const target *opened, uint64_t address)
{
	struct go_table table;
	struct go_function function;
	return open_table(opened, &table) && go_table_find(&table, address, &function) &&
	       function.is_wrapper;
}

void go_drop_wrappers(const target *opened, GArray *sites)
{
	struct go_table table;
	if (!open_table(opened, &table))
		return;
	struct site *all = (void *)sites->data;
	guint kept = 0;
	for (guint i = 0; i < sites->len; i++) {
		struct go_function function;
		if (site_is_inlined(&all[i]) || !go_table_find(&table, all[i].address, &function) ||
		    !function.is_wrapper ||
		    (all[i].kind != SITE_ENTRY &&
		     go_table_is_inlined_at(&table, &function, all[i].address)))
			all[kept++] = all[i];
	}
	g_array_set_size(sites, kept);
}

static bool has_copy(const GArray *sites, const struct site *wrapper)
{
	for (guint i = 0; wrapper->function.unit && i < sites->len; i++)
		if (die_equal(&g_array_index(sites, struct site, i).function, &wrapper->function))
			return true;
	return false;
}

static bool is_asked_for(const struct function_query *query, bool by_ending, const char *name)
{
	if (by_ending)
		return go_name_ends_in(name, query->name);
	return g_str_equal(name, query->name) ||
	       (query->pattern && glob_match(query->pattern, name));
}

void go_add_inlining_wrappers(const target *opened, const struct function_query *query,
			      bool by_ending, GArray *sites)
{
	struct go_table table;
	struct go_function function;
	if (query->file || !open_table(opened, &table))
		return;
	for (uint64_t i = 0; go_table_get(&table, i, &function); i++) {
		const char *inlined =
			function.is_wrapper ? go_table_inlined_target(&table, &function) : NULL;
		if (!inlined || !is_asked_for(query, by_ending, inlined))
			continue;
		struct site site = site_at_address(opened->debug, function.entry);
		site.kind = SITE_ENTRY;
		if (!has_copy(sites, &site))
			g_array_append_val(sites, site);
	}
}

/* The name of the function that @wrapper calls or has inlined, or NULL. */
static const char *find_target(const struct go_table *table, const struct go_function *wrapper,
			       struct code code)
{
	const char *inlined = go_table_inlined_target(table, wrapper);
	g_autoptr(GArray) all = inlined ? NULL : instruction_decode_all(&code, NULL);
	for (guint i = 0; all && i < all->len; i++) {
		const struct instruction *call = &g_array_index(all, struct instruction, i);
		struct go_function callee;
		if (call->has_target && go_table_find(table, call->target, &callee) &&
		    callee.entry == call->target && !callee.is_wrapper &&
		    (!g_str_has_prefix(callee.name, "runtime.") ||
		     g_str_equal(callee.name, wrapper->name)))
			return callee.name;
	}
	return inlined;
}

bool go_refuse_wrapper(target *opened, const char *name, GError **error)
{
	struct go_table table;
	struct go_function function;
	const struct symbol *symbol = symbol_table_find(opened->symbols, name);
	g_autoptr(GPtrArray) longer = symbol ? NULL : go_names_find(opened, name);
	if (longer && longer->len)
		symbol = symbol_table_find(opened->symbols, longer->pdata[0]);
	if (!symbol || !open_table(opened, &table) ||
	    !go_table_find(&table, symbol->address, &function) || !function.is_wrapper)
		return false;
	error_set(error, ERROR_REFUSED,
		  "%s is a wrapper that the Go compiler wrote, and calls may go around it", name);
	const char *wrapped = find_target(&table, &function, target_code(opened, function.entry));
	g_autofree char *plain = wrapped ? go_name_without_type_arguments(wrapped) : NULL;
	error_hint(error, "Probe %s. For the wrapper alone, give its address: 0x%" PRIx64,
		   plain ? plain : "the function that it calls",
		   go_code_stack_check(opened->image->code, function.entry).end);
	return true;
}
