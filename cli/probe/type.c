/* kp probe --type */
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/probe/actions.h"
#include "cli/terminal.h"
#include "probe/list/listings.h"

enum {
	INDENT = 4
};

static const struct listed_member *member_at(const type_listing *listing, guint index)
{
	return &g_array_index(listing->members, struct listed_member, index);
}

static void append_member(GString *out, const struct listed_member *member)
{
	uint64_t bytes = member->bit_offset / CHAR_BIT;
	g_autofree char *offset = !member->has_offset ? g_strdup("?")
				  : member->bit_size
					  ? g_strdup_printf("%" PRIu64 ".%" PRIu64, bytes,
							    member->bit_offset % CHAR_BIT)
					  : g_strdup_printf("%" PRIu64, bytes);
	g_autofree char *size = member->bit_size ? g_strdup_printf("%u bit%s", member->bit_size,
								   text_plural(member->bit_size))
						 : g_strdup_printf("%" PRIu64, member->size);
	g_autofree char *words =
		g_strconcat(member->type, member->name ? " " : "", member->name, NULL);
	g_string_append_printf(out, "%8s %8s  %*s", offset, size, (int)member->depth * INDENT, "");
	text_append_printable(out, words, strlen(words));
	g_string_append_c(out, '\n');
}

static void print_listing(const type_listing *listing)
{
	g_autofree char *heading =
		g_strconcat(listing->name, listing->meaning ? " is " : "", listing->meaning, NULL);
	g_autoptr(GString) out = g_string_new(NULL);
	text_append_printable(out, heading, strlen(heading));
	g_string_append_printf(out, ": %" PRIu64 " byte%s\n", listing->size,
			       listing->size == 1 ? "" : "s");
	if (listing->members->len)
		g_string_append_printf(out, "%8s %8s  %s\n", "offset", "size", "member");
	for (guint i = 0; i < listing->members->len; i++)
		append_member(out, member_at(listing, i));
	for (guint i = 0; i < listing->enumerators->len; i++) {
		const struct type_enumerator *named =
			&g_array_index(listing->enumerators, struct type_enumerator, i);
		g_autofree char *name = text_printable(named->name);
		g_string_append_printf(out,
				       listing->is_signed ? "    %s = %" PRId64 "\n"
							  : "    %s = %" PRIu64 "\n",
				       name, named->value);
	}
	fputs(out->str, stdout);
}

static void add_json(json_object *types, const type_listing *listing)
{
	json_object *object = json_append_object(types);
	json_set_text(object, "name", listing->name);
	json_set_text(object, "stands_for", listing->meaning);
	json_set_number(object, "size", (int64_t)listing->size);
	json_object *members = json_set_array(object, "members");
	for (guint i = 0; i < listing->members->len; i++) {
		const struct listed_member *member = member_at(listing, i);
		json_object *entry = json_append_object(members);
		json_set_text(entry, "name", member->name);
		json_set_text(entry, "type", member->type);
		json_set_number(entry, "depth", member->depth);
		json_object_object_add(
			entry, "bit_offset",
			member->has_offset ? json_object_new_uint64(member->bit_offset) : NULL);
		json_set_number(
			entry, "bits",
			(int64_t)(member->bit_size ? member->bit_size : member->size * CHAR_BIT));
	}
	json_object *enumerators = json_set_array(object, "enumerators");
	for (guint i = 0; i < listing->enumerators->len; i++) {
		const struct type_enumerator *named =
			&g_array_index(listing->enumerators, struct type_enumerator, i);
		json_object *entry = json_append_object(enumerators);
		json_set_text(entry, "name", named->name);
		json_object_object_add(entry, "value",
				       listing->is_signed
					       ? json_object_new_int64(named->value)
					       : json_object_new_uint64((uint64_t)named->value));
	}
}

bool probe_show_types(const struct probe_request *request, GError **error)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *types = json_set_array(document, "types");
	for (guint i = 0; i < request->items->len; i++) {
		const struct probe_item *item = probe_request_item(request, i);
		target *opened = target_set_get(request->targets, item->target, error);
		g_autoptr(GPtrArray) listings =
			opened ? type_listings_new(opened, item->text, error) : NULL;
		if (!listings)
			return false;
		terminal_page();
		for (guint k = 0; k < listings->len; k++) {
			if (request->json)
				add_json(types, listings->pdata[k]);
			else
				print_listing(listings->pdata[k]);
		}
	}
	if (request->json)
		json_print(document);
	return true;
}
