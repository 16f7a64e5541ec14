#include "probe/variables/global.h"

#include "base/text.h"
#include "probe/variables/per_cpu.h"

enum {
	RIVALS_SHOWN_MOST = 4
};

/* A module may use a variable of the kernel's. Only its address shows that it is not per-CPU. */
static bool place_in_kernel(target *opened, const char *name, struct object *object, failure *why)
{
	kallsyms *running = target_kallsyms(opened);
	const symbol_table *symbols =
		running && kallsyms_has_addresses(running) ? kallsyms_table(running, NULL) : NULL;
	g_autoptr(GPtrArray) named = symbols ? symbol_table_named(symbols, name) : NULL;
	const struct symbol *text = symbols ? symbol_table_find(symbols, "_stext") : NULL;
	const struct symbol *per_cpu =
		symbols ? symbol_table_find(symbols, "__per_cpu_start") : NULL;
	const struct symbol *per_cpu_end =
		symbols ? symbol_table_find(symbols, "__per_cpu_end") : NULL;
	if (!text || named->len != 1)
		return failure_set(
			why, FAILURE_ELSEWHERE,
			"is defined outside the module, and the running kernel does not show where");
	const struct symbol *symbol = named->pdata[0];
	if (symbol->address < text->address ||
	    (per_cpu && per_cpu_end && symbol->address >= per_cpu->address &&
	     symbol->address < per_cpu_end->address))
		return failure_set(why, FAILURE_PER_CPU, PER_CPU_REASON);
	location_set(&object->location, piece_of(PIECE_MEMORY, expr_symbol(name)));
	return true;
}

static void refuse_rivals(const GArray *rivals, failure *why)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < rivals->len; i++) {
		const struct die *die = &g_array_index(rivals, struct die, i);
		const char *path = die_declared_at(die).path;
		g_autofree char *name = die_qualified_name(die);
		g_autofree char *whole = g_strconcat(strstr(name, "::") ? "" : "::", name, NULL);
		if (path)
			g_ptr_array_add(files, (void *)path);
		if (!g_ptr_array_find_with_equal_func(names, whole, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&whole));
	}
	g_autofree char *list = text_list(names->len > 1 ? names : files, RIVALS_SHOWN_MOST);
	failure_set(why, FAILURE_AMBIGUOUS, "is ambiguous: several variables have that name");
	failure_hint(why, names->len > 1 ? "Write one of %s." : "They are declared in %s.", list);
}

enum global_match global_object(const struct walker *walker, const char *name,
				const struct die *entry, struct object *object, failure *why)
{
	target *opened = walker->target;
	struct variable variable;
	g_autoptr(GArray) rivals = g_array_new(FALSE, FALSE, sizeof(struct die));
	enum global_match match = GLOBAL_MISSING;
	if (entry)
		match = global_of_entry(opened->debug, walker->site, entry, &variable, rivals);
	else if (opened->debug)
		match = global_find(opened->debug, walker->site, name, &variable, rivals);
	const struct unit *unit = walker->site->function.unit;
	if (match == GLOBAL_MISSING && name && unit && unit->language == DW_LANG_Rust &&
	    global_find_thread_local(opened->debug, walker->site, name, &variable))
		match = GLOBAL_FOUND;
	if (match == GLOBAL_AMBIGUOUS) {
		refuse_rivals(rivals, why);
	} else if (match == GLOBAL_FOUND) {
		object->type = variable.type;
		object->location = variable.location;
		object->declaration = variable.die;
		object->name = variable.name;
		if (opened->image->kind == IMAGE_MODULE &&
		    variable.location.pieces[0].absence == ABSENCE_ELSEWHERE)
			place_in_kernel(opened, variable.name, object, why);
	}
	return match;
}
