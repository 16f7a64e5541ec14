/* Lists the build-id cache. */
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "buildid-cache/inventory.h"
#include "buildid-cache/store.h"
#include "cli/buildid/buildid.h"
#include "cli/terminal.h"

void buildid_print(const char *build_id, const char *name)
{
	g_autofree char *shown = name ? text_printable(name) : NULL;
	printf("%s%s%s\n", build_id, shown ? " " : "", shown ? shown : "");
}

char *buildid_format_size(uint64_t bytes)
{
	/* GLib puts a no-break space before the unit. */
	g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	return g_str_to_ascii(size, "C");
}

static void print_size(uint64_t bytes)
{
	g_autofree char *size = bytes ? buildid_format_size(bytes) : NULL;
	printf("%10s  ", size ? size : "-");
}

static void print_sizes(const GPtrArray *builds)
{
	printf("%10s  %10s  %10s  %-10s  %s\n", "Copies", "Hard links", "Index", "Last used",
	       "Build");
	struct cached_build total = { 0 };
	for (guint i = 0; i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		print_size(build->file_bytes);
		print_size(build->linked_bytes);
		print_size(build->derived_bytes);
		g_autoptr(GDateTime) used =
			build->last_used ? g_date_time_new_from_unix_local(build->last_used) : NULL;
		g_autofree char *day = used ? g_date_time_format(used, "%F") : NULL;
		printf("%-10s  ", day ? day : "-");
		g_autofree char *name = g_strconcat(
			build->origin ? build->origin : "(index)",
			cached_build_has_saved_probes(build) ? " (saved probes)" : "", NULL);
		buildid_print(build->build_id, name);
		total.file_bytes += build->file_bytes;
		total.linked_bytes += build->linked_bytes;
		total.derived_bytes += build->derived_bytes;
	}
	print_size(total.file_bytes);
	print_size(total.linked_bytes);
	print_size(total.derived_bytes);
	g_autofree char *root = text_printable(store_root());
	printf("in all, in %s\n", root);
}

static void print_json(const GPtrArray *builds)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_set_text(document, "folder", store_root());
	json_object *array = json_set_array(document, "builds");
	for (guint i = 0; i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		json_object *object = json_append_object(array);
		json_set_text(object, "build_id", build->build_id);
		json_set_text(object, "path", build->origin);
		json_set_number(object, "copied_bytes", (int64_t)build->file_bytes);
		json_set_number(object, "linked_bytes", (int64_t)build->linked_bytes);
		json_set_number(object, "index_bytes", (int64_t)build->derived_bytes);
		json_set_number(object, "last_used", build->last_used);
		json_set_bool(object, "saved_probes", cached_build_has_saved_probes(build));
	}
	json_print(document);
}

bool buildid_list_cache(enum buildid_listing listing, GError **error)
{
	g_autoptr(GPtrArray) builds = inventory_read(error);
	if (!builds)
		return false;
	terminal_page();
	if (listing == BUILDID_LIST_JSON)
		print_json(builds);
	if (listing == BUILDID_LIST_SIZES)
		print_sizes(builds);
	for (guint i = 0; listing == BUILDID_LIST_NAMES && i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		if (build->origin)
			buildid_print(build->build_id, build->origin);
	}
	return true;
}
