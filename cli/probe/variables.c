/* kp probe -V */
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe/actions.h"
#include "cli/terminal.h"
#include "dwarf/location/locate.h"
#include "elf/demangle.h"
#include "probe/list/listings.h"

enum {
	NAMES_SHOWN_MOST = 8
};

static const struct listed_variable *variable_at(const struct variable_listing *listing,
						 guint index)
{
	return &g_array_index(listing->variables, struct listed_variable, index);
}

static void append_printable(GString *out, const char *before, const char *text)
{
	g_string_append(out, before);
	text_append_printable(out, text, strlen(text));
}

/* A function in several pieces gets a group for each: @<f+[0-9]>,@<f.cold+[0-5]>. */
static void append_ranges(GString *out, const target *opened, const GArray *ranges)
{
	const struct symbol *current = NULL;
	for (guint i = 0; i < ranges->len; i++) {
		const struct address_range *range = &g_array_index(ranges, struct address_range, i);
		const struct symbol *symbol = symbol_table_at(opened->symbols, range->low);
		if (!symbol)
			continue;
		if (symbol != current)
			append_printable(out, current ? "]>,@<" : "\t@<",
					 symbol_name(opened->symbols, symbol));
		g_string_append_printf(out, "%s%" PRIu64 "-%" PRIu64,
				       symbol == current ? "," : "+[", range->low - symbol->address,
				       range->high - symbol->address);
		current = symbol;
	}
	if (current)
		g_string_append(out, "]>");
}

static void print_listing(const struct probe_request *request, const target *opened,
			  const struct variable_listing *listing)
{
	g_autoptr(GString) out = g_string_new(NULL);
	const struct plan_site *site = listing->site;
	g_autofree char *demangled = site->symbol && request->demangle
					     ? demangle(site->symbol, DEMANGLE_SIGNATURE)
					     : NULL;
	if (site->symbol)
		append_printable(out, "\t@<", demangled ? demangled : site->symbol);
	g_string_append_printf(out, site->symbol ? "+%" PRIu64 ">\n" : "\t@<0x%" PRIx64 ">\n",
			       site->symbol ? site->symbol_offset : site->address);
	size_t heading = out->len;
	for (guint i = 0; i < listing->variables->len; i++) {
		const struct listed_variable *variable = variable_at(listing, i);
		if (variable->why.code && (!variable->ranges || !variable->ranges->len))
			continue;
		append_printable(out,
				 !request->ranges     ? "\t\t"
				 : variable->why.code ? "\t\t[INV]\t"
						      : "\t\t[VAL]\t",
				 variable->type);
		append_printable(out, "\t", variable->name);
		if (variable->ranges)
			append_ranges(out, opened, variable->ranges);
		g_string_append_c(out, '\n');
	}
	printf("%s%s", out->str, out->len == heading ? "\t\t(No matched variables)\n" : "");
}

static void print_traceable(const GPtrArray *listings, const GPtrArray *unreadable)
{
	g_autoptr(GHashTable) traceable = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < listings->len; i++) {
		const struct variable_listing *listing = listings->pdata[i];
		for (guint k = 0; k < listing->variables->len; k++)
			if (variable_at(listing, k)->why.is_traceable)
				g_hash_table_add(traceable, variable_at(listing, k)->name);
	}
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < unreadable->len; i++) {
		const struct listed_variable *variable = unreadable->pdata[i];
		if (g_hash_table_contains(traceable, variable->name))
			g_ptr_array_add(names, variable->name);
	}
	g_autofree char *list = text_list(names, names->len);
	if (names->len)
		message_info("kp trace can show %s.", list);
}

/* One line for each reason, and only for what no site can read. */
static void print_unreadable(const GPtrArray *listings)
{
	g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) unreadable = g_ptr_array_new();
	for (int pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < listings->len; i++) {
			const struct variable_listing *listing = listings->pdata[i];
			for (guint k = 0; k < listing->variables->len; k++) {
				const struct listed_variable *variable = variable_at(listing, k);
				if (!variable->why.code == !pass &&
				    g_hash_table_add(done, variable->name) && pass)
					g_ptr_array_add(unreadable, (void *)variable);
			}
		}
	}
	g_hash_table_remove_all(done);
	fflush(stdout);
	for (guint i = 0; i < unreadable->len; i++) {
		char *reason = ((const struct listed_variable *)unreadable->pdata[i])->why.reason;
		if (!g_hash_table_add(done, reason))
			continue;
		g_autoptr(GPtrArray) names = g_ptr_array_new();
		for (guint k = i; k < unreadable->len; k++) {
			const struct listed_variable *variable = unreadable->pdata[k];
			if (g_str_equal(variable->why.reason, reason))
				g_ptr_array_add(names, variable->name);
		}
		g_autofree char *list = text_list(names, NAMES_SHOWN_MOST);
		message_info("Not readable here: %s%s %s.", list,
			     names->len > 1 ? ", as each" : ", which", reason);
	}
	print_traceable(listings, unreadable);
}

static void add_json(json_object *sites, const struct variable_listing *listing)
{
	json_object *object = json_append_object(sites);
	json_set_place(object, listing->site);
	json_object *variables = json_set_array(object, "variables");
	for (guint i = 0; i < listing->variables->len; i++) {
		const struct listed_variable *variable = variable_at(listing, i);
		json_object *entry = json_append_object(variables);
		json_set_text(entry, "name", variable->name);
		json_set_text(entry, "type", variable->type);
		json_set_bool(entry, "parameter", variable->is_parameter);
		json_set_bool(entry, "global", variable->is_global);
		json_set_bool(entry, "readable", !variable->why.code);
		json_set_bool(entry, "traceable",
			      !variable->why.code || variable->why.is_traceable);
		json_set_text(entry, "code", failure_code_name(variable->why.code));
		json_set_text(entry, "reason", variable->why.reason);
		json_object *ranges = variable->ranges ? json_set_array(entry, "ranges") : NULL;
		for (guint k = 0; ranges && k < variable->ranges->len; k++) {
			json_object *range = json_append_object(ranges);
			json_set_address(
				range, "start",
				g_array_index(variable->ranges, struct address_range, k).low);
			json_set_address(
				range, "end",
				g_array_index(variable->ranges, struct address_range, k).high);
		}
	}
}

static bool show_item(const struct probe_request *request, const struct probe_item *item,
		      const filter *wanted, json_object *sites, GError **error)
{
	g_autoptr(probe_spec) spec = probe_spec_parse(item->text, error);
	if (!spec)
		return false;
	if (spec->argument_count || spec->point.kind == POINT_MARKER) {
		error_set(error, ERROR_USAGE,
			  "-V takes a function, line or address, without arguments");
		return error_hint(
			error,
			"To pick variables, use --filter. For a marker's arguments, use --sdt.");
	}
	target *opened = target_set_for_point(request->targets, item->target, &spec->point, error);
	struct variable_query query = { &spec->point, wanted, request->externs, request->ranges };
	g_autoptr(GPtrArray) listings =
		opened ? variable_listings_new(opened, &query, &request->options, error) : NULL;
	if (!listings)
		return false;
	terminal_page();
	g_autofree char *point = text_printable(item->text);
	if (!request->json)
		printf("Available variables at %s\n", point);
	for (guint i = 0; i < listings->len; i++) {
		if (request->json)
			add_json(sites, listings->pdata[i]);
		else
			print_listing(request, opened, listings->pdata[i]);
	}
	if (!request->json)
		print_unreadable(listings);
	return true;
}

bool probe_show_variables(const struct probe_request *request, GError **error)
{
	g_autoptr(filter) wanted = NULL;
	if (!probe_request_filter(request, "!__k???tab_* & !__crc_*", &wanted, error))
		return false;
	g_autoptr(json_object) document = json_object_new_object();
	json_object *sites = json_set_array(document, "sites");
	for (guint i = 0; i < request->items->len; i++)
		if (!show_item(request, probe_request_item(request, i), wanted, sites, error))
			return false;
	if (request->json)
		json_print(document);
	return true;
}
