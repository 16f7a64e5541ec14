/* kp probe -F and --sdt */
#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe/actions.h"
#include "cli/probe/markers.h"
#include "cli/terminal.h"
#include "probe/list/listings.h"

static void explain_absent(target *opened, const filter *wanted, guint listed)
{
	enum {
		NAMES_SHOWN_MOST = 12
	};
	g_autoptr(GPtrArray) inlined = inlined_function_names(opened, wanted);
	g_autofree char *names = text_list(inlined, NAMES_SHOWN_MOST);
	if (inlined->len)
		message_info("Inlined everywhere, so not listed, but they can be probed: %s.",
			     names);
	else if (!listed && !opened->debug)
		message_info(
			"No symbol matches. Without debug info, a stripped file's own functions and inlined ones are unknown.");
}

bool probe_show_functions(const struct probe_request *request, GError **error)
{
	g_autoptr(filter) wanted = NULL;
	/* Every mangled name starts with an underscore. */
	const char *usual = request->demangle ? "!_* & !*@plt" : "(!_* | _Z* | _R*) & !*@plt";
	if (!probe_request_filter(request, usual, &wanted, error))
		return false;
	target *opened = target_set_get(request->targets, request->target, error);
	if (!opened)
		return false;
	g_autoptr(GArray) functions = function_listing_new(
		opened, wanted,
		target_is_program(opened) ? request->demangle : request->demangle_kernel);
	g_autoptr(json_object) document = json_object_new_object();
	json_object *array = json_set_array(document, "functions");
	const struct listed_function *all = (const void *)functions->data;
	terminal_page();
	for (guint i = 0; i < functions->len; i++) {
		if (request->json) {
			json_object *entry = json_append_object(array);
			json_set_text(entry, "name", all[i].name);
			json_set_text(entry, "symbol", all[i].symbol);
			json_set_address(entry, "address", all[i].address);
		} else if (!i || !g_str_equal(all[i - 1].name, all[i].name)) {
			g_autofree char *name = text_printable(all[i].name);
			puts(name);
		}
	}
	if (request->json)
		json_print(document);
	if (request->filter || request->items->len)
		explain_absent(opened, wanted, functions->len);
	else if (!functions->len && !opened->debug)
		message_info(
			"%s is stripped, and its debug file was not found. To supply that: kp buildid-cache -a FILE",
			opened->image->path);
	return true;
}

bool probe_show_markers(const struct probe_request *request, GError **error)
{
	if (request->target.kind != IMAGE_PROGRAM) {
		error_set(error, ERROR_USAGE, "--sdt needs a program: -x PATH");
		return error_hint(
			error, "For the markers of the files in the build-id cache: kp list sdt");
	}
	g_autoptr(filter) wanted = NULL;
	target *opened = probe_request_filter(request, "*", &wanted, error)
				 ? target_set_get(request->targets, request->target, error)
				 : NULL;
	return opened && probe_markers_print(opened, wanted, request->json, error);
}
