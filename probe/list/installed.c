#include "probe/list/installed.h"

#include <inttypes.h>

#include "dwarf/sites/body.h"
#include "dwarf/sites/entry_sites.h"
#include "probe/plan/sites.h"
#include "probe/resolve/go_entries.h"
#include "probe/resolve/resolve.h"
#include "tracefs/name.h"
#include "tracefs/tail_event.h"

static target *find_address(target_set *targets, const probe_def *def, uint64_t *address)
{
	const struct probe_place *place = &def->place;
	if (def->kind == PROBE_USER) {
		target *opened = target_set_get(
			targets, (struct target_name){ IMAGE_PROGRAM, place->path }, NULL);
		return opened && elf_file_offset_to_address(opened->image->code, place->offset,
							    address)
			       ? opened
			       : NULL;
	}
	struct target_name name = { place->module ? IMAGE_MODULE : IMAGE_KERNEL, place->module };
	target *opened = place->symbol ? target_set_get(targets, name, NULL) : NULL;
	const struct symbol *symbol =
		opened ? symbol_table_find(opened->symbols, place->symbol) : NULL;
	if (!symbol || (!place->module && !opened->image->running) ||
	    (!opened->image->code && place->offset && !kallsyms_has_addresses(opened->kallsyms)))
		return NULL;
	*address = symbol->address + place->offset;
	return opened;
}

/* Whether kp would have called an event for @site by a name that @event starts with. */
static bool explains_name(target *opened, const struct site *site, const char *event)
{
	g_autofree char *function = site_function_name(opened, site);
	if (!function)
		return false;
	g_autofree char *suffix = NULL;
	if (site->kind == SITE_STATEMENT)
		suffix = g_strdup_printf("_L%u",
					 site->position.line - die_declared_at(&site->frame).line);
	g_autofree char *name = name_make(NAME_EVENT, function, suffix);
	const char *rest = g_str_has_prefix(event, name) ? event + strlen(name) : "x";
	return !*rest || (*rest == '_' && (g_ascii_isdigit(rest[1]) || rest[1] == '_'));
}

/* Everything that starts at the address: entries first, then the outermost frame's last statement.
 */
static GArray *sites_at(target *opened, const struct site *plain)
{
	GArray *sites = site_array_new();
	struct site entry;
	site_at_entry(opened->debug, &plain->function, &plain->function, &entry);
	struct site settled = entry;
	go_skip_stack_check(opened, &settled);
	site_skip_prologue(opened->debug, &settled);
	if (entry.address == plain->address)
		g_array_append_val(sites, entry);
	const struct body *body = debug_info_body(opened->debug, &plain->function);
	for (guint f = 0; f < body->frames->len; f++) {
		const struct frame *frame = body_frame(body, (int)f);
		for (guint i = body->rows->len; i--;) {
			const struct line_row *row = body_row(body, i);
			if (row->address != plain->address || !(row->flags & ROW_STATEMENT) ||
			    body_frame_of_row(body, i) != (int)f)
				continue;
			struct site site = {
				row->line == frame->declared.line ? SITE_ENTRY : SITE_STATEMENT,
				row->address,
				row->view,
				plain->function,
				frame->die,
				{ unit_file(plain->function.unit, row->file), row->line }
			};
			g_array_append_val(sites, site);
		}
		if (f && frame->has_entry && frame->entry == plain->address &&
		    site_at_entry(opened->debug, &plain->function, &frame->die, &entry))
			g_array_append_val(sites, entry);
	}
	if (settled.address == plain->address)
		g_array_append_val(sites, settled);
	return sites;
}

/* Several lines can share an address. The event's name may tell which of them was meant. */
static struct site likeliest_site(target *opened, uint64_t address, const char *event)
{
	struct site plain = site_at_address(opened->debug, address);
	if (!plain.function.unit)
		return plain;
	g_autoptr(GArray) sites = sites_at(opened, &plain);
	for (guint i = 0; i < sites->len; i++)
		if (explains_name(opened, &g_array_index(sites, struct site, i), event))
			return g_array_index(sites, struct site, i);
	return sites->len ? g_array_index(sites, struct site, 0) : plain;
}

/* It is named after its function, as the kernel's own return probe is. */
static struct plan_site *describe_exit(target *opened, const struct site *site, probe_def *def,
				       enum site_role role)
{
	struct site entry = *site;
	if (site->function.unit)
		site_at_entry(opened->debug, &site->function, &site->function, &entry);
	entry.address = site->address;
	struct plan_site *planned = plan_site_at(opened, &entry, role);
	planned->def = def;
	return planned;
}

struct plan_site *installed_site(target_set *targets, probe_def *def)
{
	enum site_role role = def->is_return ? ROLE_RETURN : ROLE_INSIDE;
	uint64_t address = 0;
	target *opened = targets ? find_address(targets, def, &address) : NULL;
	if (!opened)
		return plan_site_new(def, role, 0);
	struct site site = likeliest_site(opened, address, def->event);
	g_autofree char *returns = return_event_of_tail(def->event);
	g_autofree char *tail = tail_event_of_return(def->event);
	if (def->kind == PROBE_USER && !def->is_return && (returns || tail))
		return describe_exit(opened, &site, def,
				     returns ? ROLE_TAIL_CALL : ROLE_RETURN_INSTRUCTION);
	struct plan_site *planned = plan_site_at(
		opened, &site, !def->is_return && site.kind == SITE_ENTRY ? ROLE_ENTRY : role);
	planned->def = def;
	if (opened->debug)
		debug_info_shed_pages(opened->debug);
	return planned;
}

char *installed_point(const struct plan_site *site)
{
	GString *text = g_string_new(NULL);
	if (site->function && site->relative_line > 0) {
		g_string_printf(text, "%s:%d", site->function, site->relative_line);
	} else if (site->function &&
		   (!site->relative_line || !site->symbol_offset || plan_site_ends_call(site))) {
		g_string_assign(text, site->function);
	} else if (site->symbol) {
		g_string_printf(text, "%s+%" PRIu64, site->symbol, site->symbol_offset);
	} else if (site->def->place.symbol) {
		g_string_assign(text, site->def->place.symbol);
		if (site->def->place.offset)
			g_string_append_printf(text, "+%" PRIu64, site->def->place.offset);
	} else {
		g_string_printf(text, "0x%" PRIx64, site->def->place.offset);
	}
	if (plan_site_ends_call(site))
		g_string_append(text, "%return");
	if (site->short_path)
		g_string_append_printf(text, "@%s", site->short_path);
	return g_string_free(text, FALSE);
}
