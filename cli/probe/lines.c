/* kp probe -L */
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe/frames.h"
#include "cli/terminal.h"
#include "probe/list/listings.h"

static bool is_probeable(const struct line_listing *listing, unsigned line, guint *next)
{
	if (*next == listing->probeable->len ||
	    g_array_index(listing->probeable, unsigned, *next) != line)
		return false;
	++*next;
	return true;
}

static void print_listing(const struct line_listing *listing)
{
	g_autofree char *heading = g_strdup_printf(
		"<%s%s%s:%u>", listing->function ? listing->function : "",
		listing->function ? "@" : "", listing->text->path, listing->first - listing->base);
	g_autofree char *printable = text_printable(heading);
	puts(printable);
	g_autoptr(GString) out = g_string_new(NULL);
	bool has_color = terminal_has_color();
	guint next = 0;
	for (unsigned line = listing->first; line <= listing->last; line++) {
		bool numbered = is_probeable(listing, line, &next);
		if (numbered)
			g_string_printf(out, "%7u  ", line - listing->base);
		else
			g_string_printf(out, "%s%9s", has_color ? "\033[2m" : "", "");
		probe_append_source(out, listing->text->lines->pdata[line - 1]);
		printf("%s%s\n", out->str, has_color && !numbered ? "\033[0m" : "");
	}
}

static void add_json(json_object *listings, const struct line_listing *listing)
{
	json_object *object = json_append_object(listings);
	json_set_text(object, "function", listing->function);
	json_set_text(object, "file", listing->path);
	json_set_text(object, "source", listing->text->path);
	json_set_number(object, "start", listing->first - listing->base);
	json_object *lines = json_set_array(object, "lines");
	guint next = 0;
	for (unsigned line = listing->first; line <= listing->last; line++) {
		json_object *entry = json_append_object(lines);
		json_set_number(entry, "line", line);
		json_set_number(entry, "relative", line - listing->base);
		json_set_bool(entry, "probeable", is_probeable(listing, line, &next));
		json_set_text(entry, "text", listing->text->lines->pdata[line - 1]);
	}
}

bool probe_show_lines(const struct probe_request *request, GError **error)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *array = json_set_array(document, "listings");
	bool is_complete = true;
	for (guint i = 0; i < request->items->len; i++) {
		const struct probe_item *item = probe_request_item(request, i);
		if (probe_names_frames(item->text)) {
			if (!probe_show_frames(request, item, document, &is_complete, error))
				return false;
			continue;
		}
		g_autoptr(line_range) range = line_range_parse(item->text, error);
		target *opened =
			range ? target_set_get(request->targets, item->target, error) : NULL;
		g_autoptr(GPtrArray) listings =
			opened ? line_listings_new(opened, range, &request->options, error) : NULL;
		if (!listings)
			return false;
		terminal_page();
		bool has_number = false;
		for (guint k = 0; k < listings->len; k++) {
			if (request->json)
				add_json(array, listings->pdata[k]);
			else
				print_listing(listings->pdata[k]);
			has_number |=
				((const struct line_listing *)listings->pdata[k])->probeable->len >
				0;
		}
		fflush(stdout);
		if (!has_number)
			message_info(
				"None of these lines can be probed. To see why, give one to -D.");
	}
	if (request->json)
		json_print(document);
	return is_complete;
}
