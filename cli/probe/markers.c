#include "cli/probe/markers.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/terminal.h"
#include "elf/demangle.h"
#include "elf/sdt_operand.h"
#include "probe/plan/marker.h"

/* One of `fetch` and `reason` is set. */
struct shown_argument {
	char name[16];
	const struct sdt_operand *operand;
	const char *fetch;
	const char *reason;
};

static const char *omission_reason(const struct plan_site *site, const char *expression)
{
	for (guint i = 0; i < site->omissions->len; i++) {
		const struct omission *one = &g_array_index(site->omissions, struct omission, i);
		if (!one->expression || !g_strcmp0(one->expression, expression))
			return one->reason;
	}
	return NULL;
}

static struct shown_argument argument_at(const struct plan_site *site, const GArray *operands,
					 guint index)
{
	struct shown_argument shown = { .operand = &g_array_index(operands, struct sdt_operand,
								  index) };
	g_snprintf(shown.name, sizeof(shown.name), "arg%u", index + 1);
	shown.reason = omission_reason(site, shown.name);
	for (guint i = 0; site->def && i < site->def->arguments->len; i++)
		if (g_str_equal(probe_def_argument(site->def, i)->name, shown.name))
			shown.fetch = probe_def_argument(site->def, i)->fetch;
	return shown;
}

static void print_text(const char *before, const char *text)
{
	g_autofree char *printable = text_printable(text);
	printf("%s%s", before, printable);
}

static void print_site(const struct sdt_note *note, const struct plan_site *site,
		       const GArray *operands)
{
	if (site->symbol) {
		g_autofree char *name = demangle(site->symbol, DEMANGLE_SIGNATURE);
		print_text("\t@<", name ? name : site->symbol);
		printf("+%" PRIu64 ">", site->symbol_offset);
	} else {
		printf("\t@<0x%" PRIx64 ">", site->address);
	}
	if (site->path) {
		print_text(" ", site->path);
		printf(":%u", site->line);
	}
	printf("%s\n", note->semaphore ? " (with a semaphore)" : "");
	if (!site->def) {
		print_text("\t\tCannot be probed: ", omission_reason(site, NULL));
		printf("\n");
	}
	for (guint i = 0; site->def && i < operands->len; i++) {
		struct shown_argument shown = argument_at(site, operands, i);
		printf("\t\t%s\t%s", sdt_operand_type(shown.operand), shown.name);
		print_text("\t", shown.operand->text);
		if (shown.reason)
			print_text("\t", shown.reason);
		printf("\n");
	}
}

static void append_site(json_object *sites, const struct sdt_note *note,
			const struct plan_site *site, const GArray *operands)
{
	json_object *object = json_append_object(sites);
	json_set_address(object, "address", site->address);
	json_set_text(object, "symbol", site->symbol);
	json_object_object_add(object, "offset",
			       site->symbol ? json_object_new_uint64(site->symbol_offset) : NULL);
	json_set_text(object, "file", site->path);
	json_object_object_add(object, "line",
			       site->path ? json_object_new_uint64(site->line) : NULL);
	if (note->semaphore)
		json_set_address(object, "semaphore", note->semaphore);
	else
		json_set_text(object, "semaphore", NULL);
	json_set_text(object, "reason", omission_reason(site, NULL));

	json_object *arguments = json_set_array(object, "arguments");
	for (guint i = 0; operands && i < operands->len; i++) {
		struct shown_argument shown = argument_at(site, operands, i);
		json_object *argument = json_append_object(arguments);
		json_set_text(argument, "name", shown.name);
		json_set_text(argument, "operand", shown.operand->text);
		json_set_text(argument, "type", sdt_operand_type(shown.operand));
		json_set_text(argument, "fetch", shown.fetch);
		json_set_text(argument, "reason", shown.reason);
	}
}

/* Returns the array for its sites. */
static json_object *append_marker(json_object *markers, const struct sdt_note *note,
				  const char *event)
{
	json_object *object = json_append_object(markers);
	json_set_text(object, "provider", note->provider);
	json_set_text(object, "name", note->name);
	json_set_text(object, "event", event);
	return json_set_array(object, "sites");
}

static bool is_wanted(const filter *wanted, const struct sdt_note *note)
{
	g_autofree char *group = g_strconcat("sdt_", note->provider, NULL);
	return filter_match_event(wanted, group, note->name);
}

bool probe_markers_print(target *opened, const filter *wanted, bool as_json, GError **error)
{
	g_autoptr(GArray) notes = marker_notes(opened, error);
	if (!notes)
		return false;
	terminal_page();
	g_autoptr(json_object) document = json_object_new_object();
	json_object *markers = json_set_array(document, "markers");
	json_object *sites = NULL;
	const struct sdt_note *last = NULL;
	for (guint i = 0; i < notes->len; i++) {
		const struct sdt_note *note = &g_array_index(notes, struct sdt_note, i);
		if (!is_wanted(wanted, note))
			continue;
		if (!last || !g_str_equal(last->provider, note->provider) ||
		    !g_str_equal(last->name, note->name)) {
			g_autofree char *event = marker_event_name(note);
			if (as_json)
				sites = append_marker(markers, note, event);
			else
				printf("%s\n", event);
		}
		last = note;

		g_autoptr(GArray) operands =
			sdt_operands_parse(opened->arch->machine, note->arguments, NULL);
		struct plan_site *site = marker_site_new(opened, note);
		if (as_json)
			append_site(sites, note, site, operands);
		else
			print_site(note, site, operands);
		plan_site_free(site);
	}
	if (as_json)
		json_print(document);
	else if (!last)
		message_info(notes->len ? "No marker of %s matches." : "%s has no SDT markers.",
			     opened->image->path);
	return true;
}
