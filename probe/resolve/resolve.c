#include "probe/resolve/resolve.h"

#include <inttypes.h>

#include "base/error.h"
#include "elf/demangle.h"
#include "probe/resolve/frame.h"
#include "probe/resolve/function.h"
#include "probe/resolve/lines.h"

char *site_function_name(const target *opened, const struct site *site)
{
	char *name = site->frame.unit ? function_display_name(&site->frame) : NULL;
	const struct symbol *symbol = name ? NULL : symbol_table_at(opened->symbols, site->address);
	if (!symbol)
		return name;
	name = demangle(symbol_name(opened->symbols, symbol), DEMANGLE_NAME);
	return name ? name : g_strdup(symbol_name(opened->symbols, symbol));
}

/* The kernel checks this for itself. For a uprobe nothing does, and a miss corrupts the program. */
static bool check_boundary(target *opened, uint64_t address, const char *typed, bool force,
			   GError **error)
{
	struct code code = target_code(opened, address);
	struct boundary boundary = { BOUNDARY_UNKNOWN };
	g_autoptr(GError) cause = NULL;
	size_t offset = address - code.address;
	if (offset < code.bytes.size)
		instruction_boundary(&code, offset, &boundary, &cause);
	if (boundary.verdict == BOUNDARY_NO) {
		const char *name =
			symbol_name(opened->symbols, symbol_table_at(opened->symbols, address));
		error_set(error, ERROR_REFUSED, "%s is not on an instruction boundary", typed);
		return error_hint(error, "The instructions around it start at %s+%zu and %s+%zu.",
				  name, boundary.before, name, boundary.after);
	}
	if (boundary.verdict == BOUNDARY_YES || !target_is_program(opened) || force)
		return true;
	error_set(error, ERROR_REFUSED, "cannot tell whether an instruction starts at %s", typed);
	if (cause)
		error_hint(error, "%.*s", (int)strcspn(cause->message, "\n"), cause->message);
	return error_hint(
		error,
		"A probe inside an instruction corrupts the program. If you are sure, add -f.");
}

static bool move_by_offset(target *opened, const struct probe_point *point, bool force,
			   GArray *sites, GError **error)
{
	g_autofree char *typed = probe_point_format(point);
	for (guint i = 0; i < sites->len && point->offset; i++) {
		struct site *site = &g_array_index(sites, struct site, i);
		const struct symbol *symbol = symbol_table_at(opened->symbols, site->address);
		uint64_t address = site->address + point->offset;
		if (point->frame.size)
			address = MAX(address, frame_call_end(opened, address));
		struct die function;
		bool is_inside = symbol ? symbol_table_at(opened->symbols, address) == symbol ||
						  address - symbol->address < symbol->size
					: opened->debug &&
						  debug_info_function_at(opened->debug, address,
									 &function) &&
						  die_equal(&function, &site->function);
		if (!is_inside || address < site->address) {
			error_set(error, ERROR_NOT_FOUND, "%s lies past the end of %s", typed,
				  point->function);
			if (symbol && symbol->size)
				error_hint(error, "The function is %" PRIu64 " bytes long.",
					   symbol->size);
			return false;
		}
		if (!check_boundary(opened, address, typed, force, error))
			return false;
		*site = site_at_address(opened->debug, address);
	}
	return true;
}

static bool to_link_address(target *opened, uint64_t *address, GError **error)
{
	uint64_t shift = 0;
	if (opened->image->kind == IMAGE_MODULE) {
		error_set(error, ERROR_USAGE, "a module's addresses change with each load");
		return error_hint(error, "Use FUNC+OFFSET, or give the address without -m.");
	}
	if (!target_is_program(opened) && opened->image->code &&
	    !target_kernel_shift(opened, &shift, error))
		return false;
	*address -= shift;
	return true;
}

static GArray *resolve_address(target *opened, const struct probe_point *point, bool force,
			       GError **error)
{
	g_autofree char *typed = g_strdup_printf("0x%" PRIx64, point->address);
	g_autofree char *where = target_describe(opened);
	uint64_t address = point->address;
	if (!to_link_address(opened, &address, error))
		return NULL;
	const struct elf_section *section =
		opened->image->code ? elf_file_section_at(opened->image->code, address) : NULL;
	const struct symbol *symbol = symbol_table_at(opened->symbols, address);
	if (opened->image->code ? !section || !(section->flags & SHF_EXECINSTR)
				: !symbol || symbol->kind == SYMBOL_VARIABLE) {
		error_set(error, ERROR_NOT_FOUND, "%s has no code at %s", where, typed);
		error_hint(
			error, "%s",
			opened->image->running
				? "Give an address as /proc/kallsyms shows it. For a module, use -m and FUNC+OFFSET."
				: "Give an address as nm and objdump show it.");
		return NULL;
	}
	struct site site = site_at_address(opened->debug, address);
	if (!site.function.unit && !target_starts_fragment(opened, address) &&
	    ((symbol && symbol->address == address) ||
	     (opened->functions && function_map_is_entry(opened->functions, address))))
		site.kind = SITE_ENTRY;
	if (site.kind != SITE_ENTRY && !check_boundary(opened, address, typed, force, error))
		return NULL;
	return g_array_append_val(site_array_new(), site);
}

/* The symbols are taken as they are named, since a frame may lie in a clone or a cold part. */
static GArray *resolve_frame(target *opened, const struct probe_point *point, GError **error)
{
	g_autoptr(GPtrArray) symbols = frame_symbols(opened, point, error);
	GArray *sites = symbols ? site_array_new() : NULL;
	for (guint i = 0; symbols && i < symbols->len; i++) {
		uint64_t address = ((const struct symbol *)symbols->pdata[i])->address;
		struct site site = site_at_address(opened->debug, address);
		if (!site.function.unit && !target_starts_fragment(opened, address))
			site.kind = SITE_ENTRY;
		g_array_append_val(sites, site);
	}
	return sites;
}

static bool drop_inlined(GArray *sites, const struct probe_point *point, GError **error)
{
	guint kept = 0;
	for (guint i = 0; i < sites->len; i++) {
		const struct site *site = &g_array_index(sites, struct site, i);
		if (!site->function.unit || die_equal(&site->frame, &site->function))
			g_array_index(sites, struct site, kept++) = *site;
	}
	g_array_set_size(sites, kept);
	if (sites->len)
		return true;
	g_autofree char *typed = probe_point_format(point);
	error_set(error, ERROR_NOT_FOUND, "%s exists only as inlined code", typed);
	return error_hint(error, "Leave out --no-inlines.");
}

static GArray *resolve_as_typed(target *opened, const struct probe_point *point,
				const struct resolve_options *options, GError **error)
{
	if (point->kind == POINT_ADDRESS)
		return resolve_address(opened, point, options->force, error);
	if (point->frame.size)
		return resolve_frame(opened, point, error);
	if (point->position == POSITION_LINE || point->position == POSITION_LAZY)
		return resolve_lines(opened, point, options, error);
	struct function_query query = { point->function, point->pattern, point->file,
					options->no_inlines };
	GArray *sites = resolve_function(opened, &query, error);
	if (sites && point->position != POSITION_OFFSET && point->position != POSITION_RETURN)
		resolve_inlined_entries(opened, options, sites);
	return sites;
}

GArray *resolve_point(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GArray) sites = resolve_as_typed(opened, point, options, error ? &cause : NULL);
	if (!sites && point->alternative)
		sites = resolve_as_typed(opened, point->alternative, options, NULL);
	if (!sites) {
		if (error)
			*error = g_steal_pointer(&cause);
		return NULL;
	}
	if (options->no_inlines && point->kind != POINT_ADDRESS &&
	    !drop_inlined(sites, point, error))
		return NULL;
	if (point->position == POSITION_OFFSET &&
	    !move_by_offset(opened, point, options->force, sites, error))
		return NULL;
	return g_steal_pointer(&sites);
}
